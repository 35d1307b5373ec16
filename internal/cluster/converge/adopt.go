package converge

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/host"
)

// inspectCluster works out the revisions of what lives in a cluster that has no record of Pando's yet.
func (s *Connection) inspectCluster(ctx context.Context, api *api, seen *host.Observation, state *cluster.State) error {
	var proxyConfig []byte
	_, err := api.AppsV1().DaemonSets(metav1.NamespaceSystem).Get(ctx, "kube-proxy", metav1.GetOptions{})
	if err == nil {
		config, err := api.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, "kube-proxy", metav1.GetOptions{})
		if err != nil {
			return fmt.Errorf("read kube-proxy's configuration: %w", err)
		}
		proxyConfig = []byte(config.Data["config.conf"])
	} else if !apierrors.IsNotFound(err) {
		return fmt.Errorf("look for kube-proxy: %w", err)
	}
	proxy := s.Kubeadm.FindKubeProxy(s.Spec.Revisions[cluster.KubeProxy], proxyConfig, seen.KubeadmDefaults())
	state.Revisions, state.AdoptionBlockers = s.Spec.Revisions.Of(cluster.CoreDNS), proxy.Objections
	state.Revisions[cluster.KubeadmConfig] = cluster.Settings{cluster.VersionKey: s.Spec.Version}
	if s.Spec.ProxyMode != "" {
		state.Revisions[cluster.KubeProxy] = proxy.Settings
	}

	_, err = api.AppsV1().Deployments(metav1.NamespaceSystem).Get(ctx, "coredns", metav1.GetOptions{})
	if apierrors.IsNotFound(err) && s.Kubeadm.DNSAddress.IsValid() {
		state.AdoptionBlockers = append(state.AdoptionBlockers, cluster.Problem{
			Reason: "the cluster has no CoreDNS of kubeadm's", Remedy: "set spec.kubeadm.clusterConfiguration.dns.disabled to true",
		})
	} else if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("look for CoreDNS: %w", err)
	}
	return nil
}

// adopt records what lives in the cluster first: once a control plane is Pando's, nobody inspects that again.
func (s *Connection) adopt(ctx context.Context, h *hostConn, step cluster.Step, seen *host.Observation) error {
	if err := s.withAPI(ctx, func(ctx context.Context, api *api) error { return api.record(ctx, step.Revisions) }); err != nil {
		return err
	}
	return h.Adopt(ctx, step, seen)
}
