package kubeadm

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/validate"
	"github.com/pando-k8s/pando/internal/cluster/versions"
)

// Rejected lists the flags and feature gates in the spec that its release of Kubernetes or etcd does not start with.
func (c *Config) Rejected() validate.Errors {
	var errs validate.Errors
	reject := func(at validate.Path, reason string) {
		if reason != "" {
			errs.Add(at, "%s; remove it", reason)
		}
	}
	top, cc := validate.Path{"spec", "kubeadm"}, c.cluster
	at := top.To("clusterConfiguration")
	for _, gate := range slices.Sorted(maps.Keys(cc.FeatureGates)) {
		reject(at.To("featureGates", gate), c.release.RejectsKubeadmGate(gate))
	}
	for _, pod := range []struct {
		field   string
		program cluster.Component
		args    []arg
	}{
		{"apiServer", cluster.APIServer, cc.APIServer.ExtraArgs},
		{"controllerManager", cluster.ControllerManager, cc.ControllerManager.ExtraArgs},
		{"scheduler", cluster.Scheduler, cc.Scheduler.ExtraArgs},
	} {
		for i, a := range pod.args {
			at := at.To(pod.field, "extraArgs").Index(i)
			reject(at, c.release.RejectsFlag(string(pod.program), a.Name))
			gates := gatesIn(a)
			for _, gate := range slices.Sorted(maps.Keys(gates)) {
				reject(at, c.release.RejectsGate(gate, gates[gate]))
			}
		}
	}
	if local := cc.Etcd.Local; local != nil {
		for i, a := range local.ExtraArgs {
			at := at.To("etcd", "local", "extraArgs").Index(i)
			tag := cmp.Or(local.ImageTag, c.release.Components.Etcd)
			if reason, remedy := versions.EtcdV2Crash(a.Value, tag); a.Name == versions.EtcdV2Flag && reason != "" {
				errs.Add(at, "%s; remove it, but if etcd 3.5 runs with it, %s", reason, remedy)
			} else if minor := versions.EtcdRemoved(tag, a.Name); minor != "" {
				reject(at, "etcd lost the flag --"+a.Name+" in "+minor)
			}
		}
	}
	for _, field := range slices.Sorted(maps.Keys(c.gates)) {
		for _, gate := range slices.Sorted(maps.Keys(c.gates[field])) {
			reject(top.To(field, "featureGates", gate), c.release.RejectsGate(gate, c.gates[field][gate]))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.pools)) {
		pool := c.pools[name]
		for _, gate := range slices.Sorted(maps.Keys(pool.gates)) {
			reject(pool.at.To("featureGates", gate), c.release.RejectsGate(gate, pool.gates[gate]))
		}
	}
	return errs
}

// gatesIn reads the value of --feature-gates. Any other flag has none.
func gatesIn(a arg) map[string]bool {
	gates := map[string]bool{}
	for pair := range strings.SplitSeq(a.Value, ",") {
		name, value, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(pair), "kube:"), "=")
		if on, err := strconv.ParseBool(strings.TrimSpace(value)); err == nil && a.Name == "feature-gates" {
			gates[strings.TrimSpace(name)] = on
		}
	}
	return gates
}
