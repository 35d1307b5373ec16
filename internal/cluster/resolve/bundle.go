package resolve

import (
	"cmp"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/addon"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
	"github.com/pando-k8s/pando/internal/cluster/versions"
)

// BundleRequest says what a bundle must hold for a Cluster: its version, all that it pins, and its addons.
func BundleRequest(spec v1alpha1.ClusterSpec, addons *addon.Set) bundle.Request {
	// Validation errors are for those who apply the Cluster. A bundle can be built before its hosts are known.
	config, _ := kubeadm.New(&v1alpha1.Cluster{Spec: spec})
	pins, tags := spec.Components, config.PinnedTags()
	request := bundle.Request{Kubernetes: spec.Version, Images: addons.Images(), Documents: addons.Documents()}
	request.WithoutHAProxy = spec.ControlPlaneEndpoint != nil
	request.Components = bundle.Components{
		Containerd: pins.Containerd, Runc: pins.Runc, CNIPlugins: pins.CNIPlugins,
		Etcd: tags.Etcd, CoreDNS: tags.CoreDNS,
	}
	if pins.HAProxy != "" {
		request.Components.HAProxy = versions.Number(pins.HAProxy) + "-alpine"
	}
	return request
}

// BetterBundle reports whether a suits a spec better than b, both being of its version: it has what the spec needs
// and pins, or else more architectures, or else a newer program and no older one.
func BetterBundle(spec cluster.Spec, a, b *bundle.Bundle) bool {
	first, second := bundleVersions(a), bundleVersions(b)
	pins, newer, older := 0, false, false
	for c := range first {
		pin := cmp.Or(spec.Pins[c], spec.Revisions[c][cluster.TagKey])
		switch {
		case pin == "":
			newer, older = newer || versions.Older(second[c], first[c]), older || versions.Older(first[c], second[c])
		case first[c] == pin && second[c] != pin:
			pins++
		case first[c] != pin && second[c] == pin:
			pins--
		}
	}
	_, firstProxy := a.Platforms[0].Image(bundle.HAProxy)
	if _, secondProxy := b.Platforms[0].Image(bundle.HAProxy); spec.LocalProxy && firstProxy != secondProxy {
		return firstProxy
	}
	if order := cmp.Or(pins, len(a.Platforms)-len(b.Platforms)); order != 0 {
		return order > 0
	}
	return newer && !older
}

func bundleVersions(b *bundle.Bundle) cluster.Versions {
	p := b.Platforms[0]
	haproxy, _ := p.Image(bundle.HAProxy)
	etcd, _ := p.Image(bundle.Etcd)
	all := cluster.NewVersions(p.Versions.Containerd, p.Versions.Runc, p.Versions.CNIPlugins, haproxy.Tag())
	all[cluster.Etcd] = etcd.Tag()
	return all
}
