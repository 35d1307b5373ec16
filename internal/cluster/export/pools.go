package export

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
)

func (c *conversion) addKernelSettings(h Host) {
	pool := c.perHost[h.Name]
	pool.KernelModules, pool.Sysctls = h.Setup.KernelModules, map[string]v1alpha1.SysctlValue{}
	for key, text := range h.Setup.Sysctls {
		pool.Sysctls[key] = v1alpha1.NewSysctlValue(text)
	}
}

// groupIntoPools makes a pool of the hosts that have the same settings of their own. Hosts that have none are
// pooled if several have the same labels and taints.
func (c *conversion) groupIntoPools() {
	var keys []string
	groups, nothing := map[string][]*v1alpha1.Host{}, cluster.Digest(v1alpha1.Pool{})
	for i := range c.spec.Hosts {
		h := &c.spec.Hosts[i]
		key := cluster.Digest(c.perHost[h.Name])
		if key == nothing {
			key = cluster.Digest(v1alpha1.Pool{Labels: h.Labels, Taints: h.Taints})
		}
		if groups[key] = append(groups[key], h); len(groups[key]) == 1 && key != nothing {
			keys = append(keys, key)
		}
	}
	for _, key := range keys {
		members := groups[key]
		pool := *c.perHost[members[0].Name]
		if len(members) == 1 && cluster.Digest(pool) == nothing {
			continue
		}
		moveSharedLabelsAndTaints(members, &pool)
		pool.Name = c.poolName(pool)
		for _, h := range members {
			h.Pool = pool.Name
		}
		c.spec.Pools = append(c.spec.Pools, pool)
	}
}

func moveSharedLabelsAndTaints(members []*v1alpha1.Host, pool *v1alpha1.Pool) {
	pool.Labels, pool.Taints = maps.Clone(members[0].Labels), slices.Clone(members[0].Taints)
	for _, h := range members {
		maps.DeleteFunc(pool.Labels, func(key, value string) bool {
			own, set := h.Labels[key]
			return !set || own != value
		})
		pool.Taints = slices.DeleteFunc(pool.Taints, func(t v1alpha1.Taint) bool {
			return !slices.Contains(h.Taints, t)
		})
	}
	for _, h := range members {
		for key := range pool.Labels {
			delete(h.Labels, key)
		}
		h.Taints = slices.DeleteFunc(h.Taints, func(t v1alpha1.Taint) bool { return slices.Contains(pool.Taints, t) })
	}
}

// poolName takes a name from the pool's labels if it can. No host records the name of its pool, or depends on it.
func (c *conversion) poolName(pool v1alpha1.Pool) string {
	var names []string
	for _, key := range slices.Sorted(maps.Keys(pool.Labels)) {
		name := pool.Labels[key]
		if name == "" || name == "true" {
			name = key[strings.LastIndex(key, "/")+1:]
		}
		names = append(names, name)
	}
	for n := range len(c.spec.Pools) + 1 {
		names = append(names, fmt.Sprint("pool-", n+1))
	}
	return names[slices.IndexFunc(names, func(name string) bool {
		taken := slices.ContainsFunc(c.spec.Pools, func(p v1alpha1.Pool) bool { return p.Name == name })
		return !taken && len(validation.IsDNS1123Label(name)) == 0
	})]
}
