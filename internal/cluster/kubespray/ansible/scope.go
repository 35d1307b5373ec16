package ansible

import (
	"cmp"
	"iter"
	"maps"
	"slices"
)

// Scope is the variables as one host sees them.
type Scope struct {
	Host *Host

	inventory *Inventory
	layers    []layer // the strongest first
}

// Scope orders a host's variables by Ansible's precedence. From the weakest: groups in the inventory,
// group_vars, the host in the inventory, host_vars, extra variables. Among groups, a deeper one wins,
// then the higher ansible_group_priority, then the later name.
func (inv *Inventory) Scope(host *Host) *Scope {
	groups := inv.groupsOf(host)
	depths := map[*group]int{}
	slices.SortFunc(groups, func(a, b *group) int {
		return cmp.Or(cmp.Compare(b.depth(depths), a.depth(depths)), cmp.Compare(b.priority, a.priority),
			cmp.Compare(b.name, a.name))
	})
	layers := []layer{inv.extra, inv.hostFiles[host.Name], host.vars}
	for _, g := range groups {
		layers = append(layers, inv.groupFiles[g.name])
	}
	for _, g := range groups {
		layers = append(layers, g.vars)
	}
	return &Scope{host, inv, slices.DeleteFunc(layers, func(l layer) bool { return len(l) == 0 })}
}

func (inv *Inventory) groupsOf(host *Host) []*group {
	isImplicit := func(g *group) bool { return g.name == all || g.name == ungrouped }
	listed := slices.DeleteFunc(slices.Collect(maps.Keys(host.groups)), isImplicit)
	if len(listed) == 0 {
		listed = append(listed, inv.groups[ungrouped])
	}
	return reachable(append(listed, inv.groups[all]), parentsOf)
}

// depth is the length of the longest path up to all.
func (g *group) depth(known map[*group]int) int {
	if g.name != all && known[g] == 0 {
		depth := 1
		for _, parent := range g.parents {
			depth = max(depth, parent.depth(known)+1)
		}
		known[g] = depth
	}
	return known[g]
}

// Lookup returns the assignment of name that takes effect, or nil.
func (s *Scope) Lookup(name string) *Variable {
	for _, layer := range s.layers {
		if variable := layer[name]; variable != nil {
			return variable
		}
	}
	return nil
}

// Variables yields each assignment that reaches the host with the one that takes effect, which may be itself.
func (s *Scope) Variables() iter.Seq2[*Variable, *Variable] {
	return func(yield func(*Variable, *Variable) bool) {
		for _, layer := range s.layers {
			for name, variable := range layer {
				if !yield(variable, s.Lookup(name)) {
					return
				}
			}
		}
	}
}
