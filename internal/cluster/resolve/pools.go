package resolve

import (
	"errors"
	"maps"
	"slices"

	"github.com/BurntSushi/toml"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/host"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
	"github.com/pando-k8s/pando/internal/cluster/validate"
)

// withPool returns the host with the labels and taints of its pool under its own.
func withPool(h v1alpha1.Host, pools []v1alpha1.Pool) v1alpha1.Host {
	i := slices.IndexFunc(pools, func(p v1alpha1.Pool) bool { return p.Name == h.Pool })
	if i < 0 {
		return h
	}
	labels := map[string]string{}
	maps.Copy(labels, pools[i].Labels)
	maps.Copy(labels, h.Labels)
	inherited := slices.DeleteFunc(slices.Clone(pools[i].Taints), func(t v1alpha1.Taint) bool {
		same := func(own v1alpha1.Taint) bool { return cluster.TaintID(own) == cluster.TaintID(t) }
		return slices.ContainsFunc(h.Taints, same)
	})
	h.Labels, h.Taints = labels, append(inherited, h.Taints...)
	return h
}

// checkFiles finds the declared files that would harm a host.
func checkFiles(resolved *host.ResolvedSpec) (errs validate.Errors) {
	validate.EachFile(resolved.Declared, func(at validate.Path, file *v1alpha1.File, inPool bool) {
		if resolved.Reserved(file.Path) {
			errs.Add(at.To("path"), "Pando or kubeadm writes %s itself", file.Path)
		}
		revisions := resolved.Kubeadm.Revisions([]v1alpha1.File{*file})
		for _, c := range cluster.StaticPods() {
			if inPool && revisions[c][kubeadm.FileKey(file.Path)] != "" {
				errs.Add(at.To("path"), "%s reads it on every control plane, so it belongs in spec.files", c)
			}
		}
		if host.IsContainerdDropIn(file.Path) {
			// The parser's message may quote a secret.
			if bad, ok := errors.AsType[toml.ParseError](toml.Unmarshal([]byte(file.Content), new(struct{}))); ok {
				errs.Add(at, "containerd would not start: line %d of this file is not valid TOML", bad.Position.Line)
			}
		}
	})
	return errs
}
