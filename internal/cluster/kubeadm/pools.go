package kubeadm

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	kubeletv1beta1 "k8s.io/kubelet/config/v1beta1"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/validate"
)

// PatchDir is where kubeadm looks for patches to what it writes on a host. It has to exist.
const PatchDir = "/run/pando/patches"

// clusterWideKubeletFields are those on which Pando, kubeadm or the cluster's DNS depend being the same on all nodes.
var clusterWideKubeletFields = []string{
	"cgroupDriver", "staticPodPath", "containerRuntimeEndpoint", "healthzPort", "healthzBindAddress", "clusterDomain",
	"failCgroupV1", "resolvConf", "serverTLSBootstrap",
}

// poolKubelet is the kubelet's configuration in one pool.
type poolKubelet struct {
	at validate.Path
	// patch is as the user wrote it, and merged is the cluster's configuration with it.
	patch, merged document
	gates         map[string]bool
	allowSwap     bool
}

func (c *Config) mergePools(pools []v1alpha1.Pool, errs *validate.Errors) {
	c.pools = map[string]poolKubelet{}
	for i, pool := range pools {
		at := validate.Path{"spec", "pools"}.Index(i).To("kubeletConfiguration")
		var typed kubeletv1beta1.KubeletConfiguration
		version := kubeletv1beta1.SchemeGroupVersion.String()
		patch := decode(at, pool.KubeletConfiguration, version, "KubeletConfiguration", &typed, errs)
		for _, field := range slices.Sorted(maps.Keys(patch)) {
			if slices.Contains(clusterWideKubeletFields, field) {
				errs.Add(at.To(field), "is the same on all nodes: set it in spec.kubeadm.kubeletConfiguration")
			}
		}
		c.ProtectsKernel = c.ProtectsKernel || typed.ProtectKernelDefaults
		p := poolKubelet{
			at: at, patch: patch, gates: typed.FeatureGates, allowSwap: !*cmp.Or(typed.FailSwapOn, new(!c.AllowSwap)),
		}
		merged, err := jsonpatch.MergePatch(mustJSON(c.kubelet), mustJSON(patch))
		if err == nil {
			err = json.Unmarshal(merged, &p.merged)
		}
		if err != nil {
			errs.Add(at, "%v", err)
		}
		c.pools[pool.Name] = p
	}
}

// PoolKubelet returns the kubelet's revision in a pool, and whether the kubelet starts there with swap on.
func (c *Config) PoolKubelet(pool string) (_ cluster.Settings, allowSwap bool) {
	p, exists := c.pools[pool]
	if !exists {
		return nil, c.AllowSwap
	}
	settings := cluster.Settings{cluster.VersionKey: c.cluster.KubernetesVersion}
	flatten(settings, "", p.merged)
	return settings, p.allowSwap
}

// KubeletPatch returns the merge patch that gives a host's kubelet the settings of its pool, or nil.
func (c *Config) KubeletPatch(host *cluster.Host) []byte {
	if p, exists := c.pools[host.Pool]; exists {
		return mustJSON(p.patch)
	}
	return nil
}

// patchesFor returns the folder of patches, if the host's pool has one.
func (c *Config) patchesFor(host *cluster.Host) patches {
	if c.KubeletPatch(host) == nil {
		return patches{}
	}
	return patches{PatchDir}
}
