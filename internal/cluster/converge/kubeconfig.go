package converge

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/pando-k8s/pando/internal/cluster"
)

// Kubeconfig issues an administrator's credential that expires. Its current context, named after the cluster,
// leads to the outside endpoint, or else to a control plane that is ready; each other control plane has one too.
func (s *Connection) Kubeconfig(ctx context.Context, user string, validity time.Duration) (*clientcmdapi.Config, error) {
	state, err := s.Observe(ctx)
	if err != nil {
		return nil, err
	}
	hosts := s.controlPlanes()
	if len(hosts) == 0 || slices.ContainsFunc(hosts, func(h *hostConn) bool { return h.seen.State.CA != hosts[0].seen.State.CA }) {
		return nil, s.noIssuer(state)
	}
	issuer := hosts[max(0, slices.IndexFunc(hosts, func(h *hostConn) bool { return state.Hosts[h.Host.Name].APIServerReady }))]
	issued, err := issuer.IssueKubeconfig(ctx, issuer.seen, user, validity)
	if err != nil {
		return nil, fmt.Errorf("issue a credential on %s: %w", issuer.Host.Name, err)
	}
	credential, err := clientCertificate(issued)
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig that %s issued: %w", issuer.Host.Name, err)
	}

	name := s.Spec.Name
	config := clientcmdapi.NewConfig()
	config.CurrentContext, config.AuthInfos[name+"-admin"] = name, credential
	add := func(context, address string) {
		config.Clusters[context] = &clientcmdapi.Cluster{Server: "https://" + address, CertificateAuthorityData: issuer.seen.Credentials.CA}
		config.Contexts[context] = &clientcmdapi.Context{Cluster: context, AuthInfo: name + "-admin"}
	}
	if !s.Spec.LocalProxy {
		add(name, s.Kubeadm.Endpoint)
		return config, nil
	}
	add(name, s.publicAddress(ctx, issuer))
	for _, h := range hosts {
		if len(hosts) > 1 {
			add(name+"-"+h.Host.Name, s.publicAddress(ctx, h))
		}
	}
	return config, nil
}

// publicAddress returns where a client should look for a host's API server: where SSH finds the host, unless
// the certificate lacks that name or this machine cannot resolve it, as with an alias in the SSH config.
func (s *Connection) publicAddress(ctx context.Context, h *hostConn) string {
	address := h.seen.State.Record.IP.String()
	if names := s.Kubeadm.ExtraNames([]string{h.Host.Address}); len(names) == 1 && slices.Contains(h.seen.State.CertSANs, names[0]) {
		if _, err := net.DefaultResolver.LookupHost(ctx, names[0]); err == nil {
			address = names[0]
		}
	}
	return net.JoinHostPort(address, strconv.Itoa(cluster.APIPort))
}

func (s *Connection) noIssuer(state cluster.State) error {
	if holds := cluster.Decide(s.Spec, s.options.Operation, state).Blockers; len(holds) > 0 {
		return &BlockedError{holds}
	}
	return fmt.Errorf("cluster %s does not exist yet; make it with `pando cluster apply`", s.Spec.Name)
}
