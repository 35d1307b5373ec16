package converge

import (
	"bytes"
	"context"
	"slices"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/converge/kubeapi"
	"github.com/pando-k8s/pando/internal/cluster/host"
)

// inspectForAdoption derives the revisions of the in-cluster components of a cluster that Pando has no record in.
func inspectForAdoption(
	ctx context.Context, resolved *host.ResolvedSpec, api *kubeapi.Client, seen *host.Observation, state *cluster.State,
) error {
	spec := resolved.Spec
	proxyConfig, err := api.KubeProxyConfig(ctx)
	if err != nil {
		return err
	}
	proxy := resolved.Kubeadm.InspectKubeProxy(spec.Revisions[cluster.KubeProxy], proxyConfig, seen.KubeadmDefaults())
	state.Revisions, state.AdoptionBlockers = spec.Revisions.Of(cluster.CoreDNS), proxy.Blockers
	state.Revisions[cluster.KubeadmConfig] = cluster.Settings{cluster.VersionKey: spec.Version}
	if spec.ProxyMode != "" {
		state.Revisions[cluster.KubeProxy] = proxy.Settings
	}
	hasCoreDNS, err := api.HasCoreDNS(ctx)
	if hasCoreDNS && seen.IsKubespray() { // whose own Deployment has the same name, and another Service
		hasCoreDNS, err = api.HasKubeDNS(ctx)
	}
	if err == nil && !hasCoreDNS && resolved.Kubeadm.DNSAddress.IsValid() {
		state.AdoptionBlockers = append(state.AdoptionBlockers, cluster.Problem{
			Reason: "the cluster has no CoreDNS of kubeadm's",
			Remedy: "set spec.kubeadm.clusterConfiguration.dns.disabled to true",
		})
	}
	return err
}

// adopt records the in-cluster revisions first, because they are not inspected again once a control plane is adopted.
func (e *executor) adopt(ctx context.Context, t *task) error {
	err := e.gateway.withAPI(ctx, func(ctx context.Context, api *kubeapi.Client) error {
		return api.RecordRevisions(ctx, t.step.Revisions)
	})
	if err != nil {
		return err
	}
	var member *host.Node
	if services := e.hosts.filter(e.hosts.runsEtcdService); len(services) > 0 {
		member = &services[0].Node
	}
	return t.host.Adopt(ctx, t.step, t.seen, member)
}

// runsEtcdService reports whether the host runs a member as Kubespray's service. One under another CA than the
// control planes' is someone else's etcd.
func (s *hostSet) runsEtcdService(h *hostConn) bool {
	seen := h.observation()
	sameCA := func(other *hostConn) bool {
		return bytes.Equal(other.observation().Credentials.EtcdCA, seen.Credentials.EtcdCA)
	}
	return seen.State.EtcdService != nil && slices.ContainsFunc(s.controlPlanes(), sameCA)
}
