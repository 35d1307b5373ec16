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
	"github.com/pando-k8s/pando/internal/cluster/converge/kubeapi"
)

// Kubeconfig issues an administrator's credential that expires. Its current context, named after the cluster,
// leads to the controlPlaneEndpoint or the apiAddress, or else to a control plane that is ready; each other control
// plane has one too.
func (c *Connection) Kubeconfig(
	ctx context.Context, user string, validity time.Duration,
) (*clientcmdapi.Config, error) {
	state, err := c.Observe(ctx)
	if err != nil {
		return nil, err
	}
	hosts := c.hosts.controlPlanes()
	if !shareOneCluster(hosts) {
		return nil, c.explainNoControlPlane(state)
	}
	serves := func(h *hostConn) bool { return state.Hosts[h.name()].APIServerReady }
	issuer := hosts[max(0, slices.IndexFunc(hosts, serves))]
	issued, err := issuer.IssueKubeconfig(ctx, issuer.observation(), user, validity)
	if err != nil {
		return nil, fmt.Errorf("issue a credential on %s: %w", issuer.name(), err)
	}
	credential, err := kubeapi.ClientCertificate(issued)
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig that %s issued: %w", issuer.name(), err)
	}

	name := c.Spec().Name
	config := clientcmdapi.NewConfig()
	config.CurrentContext, config.AuthInfos[name+"-admin"] = name, credential
	ca := issuer.observation().Credentials.CA
	add := func(context, address string) {
		config.Clusters[context] = &clientcmdapi.Cluster{Server: "https://" + address, CertificateAuthorityData: ca}
		config.Contexts[context] = &clientcmdapi.Context{Cluster: context, AuthInfo: name + "-admin"}
	}
	if !c.Spec().LocalProxy {
		add(name, c.resolved.Kubeadm.Endpoint)
		return config, nil
	}
	if floating := cluster.WorkingAPIAddress(c.Spec(), state); floating.IsValid() {
		add(name, net.JoinHostPort(floating.String(), strconv.Itoa(cluster.APIPort)))
	} else {
		add(name, publicAddress(ctx, issuer))
	}
	for _, h := range hosts {
		if len(hosts) > 1 {
			add(name+"-"+h.name(), publicAddress(ctx, h))
		}
	}
	return config, nil
}

// ClusterID identifies the cluster for which Kubeconfig has just returned a config, across rotations of its CA.
func (c *Connection) ClusterID() string { return c.hosts.controlPlanes()[0].state().ClusterID() }

// KubeconfigWarnings says why what Kubeconfig has just returned may not work.
func (c *Connection) KubeconfigWarnings() []cluster.Problem {
	return cluster.KubeconfigWarnings(c.Spec(), cluster.State{Hosts: c.hosts.states()})
}

// publicAddress returns where a client should look for a host's API server: where SSH finds the host, unless
// the certificate lacks that name or this machine cannot resolve it, as with an alias in the SSH config.
func publicAddress(ctx context.Context, h *hostConn) string {
	address := h.state().Record.IP.String()
	names := h.Kubeadm.ExtraNames([]string{h.Host.Address})
	if len(names) == 1 && slices.Contains(h.state().CertSANs, names[0]) {
		if _, err := net.DefaultResolver.LookupHost(ctx, names[0]); err == nil {
			address = names[0]
		}
	}
	return net.JoinHostPort(address, strconv.Itoa(cluster.APIPort))
}
