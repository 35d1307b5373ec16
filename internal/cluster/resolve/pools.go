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

const (
	bridgeConfigFile = "/etc/cni/net.d/10-pando.conflist"
	ignoredDropIn    = "containerd reads only the files there that end in .toml"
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
		if resolved.Reserved(file.Path) || resolved.Spec.Bridge && file.Path == bridgeConfigFile {
			errs.Add(at.To("path"), "Pando or kubeadm writes %s itself", file.Path)
		}
		revisions := resolved.Kubeadm.Revisions([]v1alpha1.File{*file})
		for _, c := range cluster.StaticPods() {
			if inPool && revisions[c][kubeadm.FileKey(file.Path)] != "" {
				errs.Add(at.To("path"), "%s reads it on every control plane, so it belongs in spec.files", c)
			}
		}
		if host.IsContainerdDropIn(file.Path) {
			checkDropIn(at, file.Content, &errs)
		}
		if inPool && isIgnoredDropIn(file.Path) {
			errs.Add(at.To("path"), ignoredDropIn)
		}
	})
	return errs
}

// checkDropIn does not repeat the parser's message, which may quote a secret.
func checkDropIn(at validate.Path, content string, errs *validate.Errors) {
	var config struct {
		Version int `toml:"version"`
	}
	if bad, ok := errors.AsType[toml.ParseError](toml.Unmarshal([]byte(content), new(struct{}))); ok {
		errs.Add(at, "containerd would not start: line %d of this file is not valid TOML", bad.Position.Line)
	} else if toml.Unmarshal([]byte(content), &config) != nil {
		errs.Add(at, "containerd would not start: this file's version must be a number, without quotes")
	}
}

func isIgnoredDropIn(name string) bool {
	return !host.IsContainerdDropIn(name) && host.IsContainerdDropIn(name+".toml")
}

// doubtfulFiles finds the declared files that are likely to have no effect.
func doubtfulFiles(spec v1alpha1.ClusterSpec) (doubts validate.Errors) {
	for i, file := range spec.Files {
		if isIgnoredDropIn(file.Path) {
			doubts.Add(validate.Path{"spec", "files"}.Index(i).To("path"), ignoredDropIn)
		}
	}
	for i, pool := range spec.Pools {
		var roles []v1alpha1.Role
		for _, h := range spec.Hosts {
			if h.Pool == pool.Name {
				roles = append(roles, h.Roles...)
			}
		}
		for j, file := range pool.Files {
			selects := slices.ContainsFunc(file.Roles, func(r v1alpha1.Role) bool { return slices.Contains(roles, r) })
			if len(roles) > 0 && len(file.Roles) > 0 && !selects {
				doubts.Add(validate.Path{"spec", "pools"}.Index(i).To("files").Index(j).To("roles"),
					"no host of the pool has one of them, so none gets the file")
			}
		}
	}
	return doubts
}
