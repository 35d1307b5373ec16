package converge

import (
	"context"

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
	if err == nil && !hasCoreDNS && resolved.Kubeadm.DNSAddress.IsValid() {
		state.AdoptionBlockers = append(state.AdoptionBlockers, cluster.Problem{
			Reason: "the cluster has no CoreDNS of kubeadm's",
			Remedy: "set spec.kubeadm.clusterConfiguration.dns.disabled to true",
		})
	}
	return err
}
