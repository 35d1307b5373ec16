package converge

import (
	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/addon"
	"github.com/pando-k8s/pando/internal/bundle"
	"github.com/pando-k8s/pando/internal/kubeadm"
	"github.com/pando-k8s/pando/internal/versions"
)

// BundleRequest says what a bundle must hold for a Cluster: its version, all that it pins, and its addons.
func BundleRequest(spec v1alpha1.ClusterSpec, addons *addon.Set) bundle.Request {
	// Validation errors are for those who apply the Cluster. A bundle can be built before its hosts are known.
	config, _ := kubeadm.New(&v1alpha1.Cluster{Spec: spec})
	pins, tags := spec.Components, config.PinnedTags()
	request := bundle.Request{Kubernetes: spec.Version, Images: addons.Images(), Documents: addons.Documents()}
	request.Components = bundle.Components{
		Containerd: pins.Containerd, Runc: pins.Runc, CNIPlugins: pins.CNIPlugins,
		Etcd: tags.Etcd, CoreDNS: tags.CoreDNS,
	}
	if pins.HAProxy != "" {
		request.Components.HAProxy = versions.Number(pins.HAProxy) + "-alpine"
	}
	return request
}
