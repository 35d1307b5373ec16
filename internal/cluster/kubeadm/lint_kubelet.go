package kubeadm

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	kubeletv1beta1 "k8s.io/kubelet/config/v1beta1"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster/validate"
)

func (c *Config) lintKubelets(spec v1alpha1.ClusterSpec, f *Findings) {
	addresses := 0
	if spec.Network.Plugin != v1alpha1.NetworkNone {
		// A node's range has a network, a gateway and a broadcast address.
		addresses = 1<<min(max(32-c.nodeMask("-ipv4", c.nodeMask("", 24)), 2), 30) - 3
	}
	lintKubelet(validate.Path{"spec", "kubeadm", "kubeletConfiguration"}, c.kubelet, addresses, f)
	for _, name := range slices.Sorted(maps.Keys(c.pools)) {
		lintKubelet(c.pools[name].at, c.pools[name].patch, addresses, f)
	}
}

// lintKubelet checks the values that the kubelet's type holds as plain strings and numbers.
// addresses is how many pods fit in a node's range, or 0 if that is not known.
func lintKubelet(at validate.Path, doc document, addresses int, f *Findings) {
	var k kubeletv1beta1.KubeletConfiguration
	if json.Unmarshal(mustJSON(doc), &k) != nil {
		return // New has reported it.
	}
	for _, field := range []struct {
		name    string
		values  map[string]string
		percent bool
	}{
		{"systemReserved", k.SystemReserved, false}, {"kubeReserved", k.KubeReserved, false},
		{"evictionHard", k.EvictionHard, true}, {"evictionSoft", k.EvictionSoft, true},
		{"evictionMinimumReclaim", k.EvictionMinimumReclaim, true},
	} {
		for _, key := range slices.Sorted(maps.Keys(field.values)) {
			// In a pool, null removes the cluster's value.
			if value := field.values[key]; value != "" && !isAmount(value, field.percent) {
				f.Unworkable.Add(at.To(field.name, key), "%q is not a quantity such as 500Mi or 1G", value)
			}
		}
	}
	for _, policy := range []struct {
		name, value string
		choices     []string
	}{
		{"cpuManagerPolicy", k.CPUManagerPolicy, []string{"none", "static"}},
		{"memoryManagerPolicy", k.MemoryManagerPolicy, []string{"None", "Static"}},
		{"topologyManagerPolicy", k.TopologyManagerPolicy,
			[]string{"none", "best-effort", "restricted", "single-numa-node"}},
	} {
		if policy.value != "" && !slices.Contains(policy.choices, policy.value) {
			f.Unworkable.Add(at.To(policy.name), "%q is not one of %q", policy.value, policy.choices)
		}
	}
	if k.MaxPods < 0 {
		f.Unworkable.Add(at.To("maxPods"), "cannot be negative")
	} else if addresses > 0 && int(k.MaxPods) > addresses {
		f.Doubtful.Add(at.To("maxPods"), "a node has addresses for only %d pods, and further ones will not start",
			addresses)
	}
}

func isAmount(text string, orPercent bool) bool {
	if number, isPercent := strings.CutSuffix(text, "%"); isPercent {
		percent, err := strconv.ParseFloat(number, 32)
		return orPercent && err == nil && percent >= 0 && percent <= 100
	}
	quantity, err := resource.ParseQuantity(text)
	return err == nil && quantity.Sign() >= 0
}
