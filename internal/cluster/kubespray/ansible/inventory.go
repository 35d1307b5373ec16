// Package ansible reads Ansible inventories as Ansible does, and remembers the file and line of everything.
// It runs nothing and connects nowhere. Package kubespray turns the result into a Cluster.
package ansible

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pando-k8s/pando/manifest"
)

// The groups that every inventory has.
const (
	all       = "all"
	ungrouped = "ungrouped"
)

// Inventory is hosts, groups and their variables.
type Inventory struct {
	// Name is what the input calls the cluster: kubean's name for it, or its folder's. It may be empty.
	Name string
	// Labels are those of a kubean Cluster.
	Labels map[string]string
	// Hosts are in the order of their first mention.
	Hosts []*Host
	// Variables holds every assignment that was read, whether or not it takes effect.
	Variables []*Variable
	// Omissions are the parts of the input that have no effect, other than Variables.
	Omissions []Omission

	hosts      map[string]*Host
	groups     map[string]*group
	groupOrder []*group
	// groupFiles and hostFiles hold group_vars and host_vars by name, which need not be in the inventory.
	groupFiles, hostFiles map[string]layer
	// extra is ansible-playbook's -e, which wins over everything.
	extra    layer
	assigned int
	omitted  map[Omission]bool
}

// Variable is one assignment. The hosts of a range share theirs.
type Variable struct {
	Name  string
	Value Value
	At    manifest.Position
}

// Omission is something in the input that has no effect, and why.
type Omission struct {
	At      manifest.Position
	Subject string
	Reason  string
}

// Host is one machine.
type Host struct {
	Name string
	At   manifest.Position

	groups map[*group]bool // those that list it
	vars   layer
}

type group struct {
	name     string
	at       manifest.Position
	declared bool
	priority int
	hosts    []*Host
	parents  []*group
	children []*group
	vars     layer
}

// layer is the variables of one level of precedence.
type layer map[string]*Variable

func newInventory() *Inventory {
	inv := &Inventory{
		hosts: map[string]*Host{}, groups: map[string]*group{}, omitted: map[Omission]bool{},
		groupFiles: map[string]layer{}, hostFiles: map[string]layer{}, extra: layer{},
	}
	inv.addGroup(all, manifest.Position{}).declared = true
	inv.addGroup(ungrouped, manifest.Position{}).declared = true
	return inv
}

func (inv *Inventory) omit(at manifest.Position, subject, reason string) {
	if omission := (Omission{at, subject, reason}); !inv.omitted[omission] {
		inv.omitted[omission] = true
		inv.Omissions = append(inv.Omissions, omission)
	}
}

func (inv *Inventory) define(field Field) *Variable {
	variable := &Variable{field.Key, field.Value, field.At}
	inv.Variables = append(inv.Variables, variable)
	return variable
}

// group finds a group, or adds it.
func (inv *Inventory) group(name string, at manifest.Position) (*group, error) {
	if g := inv.groups[name]; g != nil {
		return g, nil
	}
	if len(inv.groups) >= maxGroups {
		return nil, fmt.Errorf("the inventory has more than %d groups", maxGroups)
	}
	return inv.addGroup(name, at), nil
}

func (inv *Inventory) addGroup(name string, at manifest.Position) *group {
	g := &group{name: name, at: at, priority: 1, vars: layer{}}
	inv.groups[name] = g
	inv.groupOrder = append(inv.groupOrder, g)
	return g
}

func (inv *Inventory) setOnGroup(g *group, field Field) (err error) {
	if field.Key != "ansible_group_priority" {
		g.vars[field.Key] = inv.define(field)
	} else if g.priority, err = strconv.Atoi(field.Value.Text); err != nil {
		return errors.New("ansible_group_priority must be a whole number")
	}
	return nil
}

func (inv *Inventory) addHosts(g *group, pattern string, at manifest.Position, fields []Field) error {
	names, port, err := expandPattern(pattern)
	if err != nil {
		return err
	}
	if inv.assigned += len(names) * (1 + len(fields)); inv.assigned > maxValues {
		return fmt.Errorf("the inventory lists hosts and their variables more than %d times; check its ranges",
			maxValues)
	}
	// As in Ansible, the port in a pattern counts only where a host is first mentioned.
	first, own := layer{}, layer{}
	if port != "" {
		first["ansible_port"] = inv.define(Field{"ansible_port", parseInt(strings.TrimLeft(port, "0")), at})
	}
	for _, field := range fields {
		own[field.Key] = inv.define(field)
	}
	for _, name := range names {
		host := inv.hosts[name]
		if host == nil {
			if len(inv.Hosts) >= maxHosts {
				return errTooManyHosts
			}
			host = &Host{Name: name, At: at, groups: map[*group]bool{}, vars: maps.Clone(first)}
			inv.hosts[name], inv.Hosts = host, append(inv.Hosts, host)
		}
		maps.Copy(host.vars, own)
		g.add(host)
	}
	return nil
}

func (g *group) add(host *Host) {
	if !host.groups[g] {
		host.groups[g], g.hosts = true, append(g.hosts, host)
	}
}

func (g *group) addChild(child *group) error {
	if child.name == all || slices.Contains(reachable([]*group{g}, parentsOf), child) {
		return fmt.Errorf("group %s cannot be a child of %s, which is inside it", child.name, g.name)
	}
	if !slices.Contains(child.parents, g) {
		child.parents, g.children = append(child.parents, g), append(g.children, child)
	}
	return nil
}

func parentsOf(g *group) []*group  { return g.parents }
func childrenOf(g *group) []*group { return g.children }

// reachable returns the groups that next leads to from start, nearest first, and each once.
func reachable(start []*group, next func(*group) []*group) []*group {
	var found []*group
	seen := map[*group]bool{}
	for queue := slices.Clone(start); len(queue) > 0; queue = queue[1:] {
		if g := queue[0]; !seen[g] {
			seen[g], found, queue = true, append(found, g), append(queue, next(g)...)
		}
	}
	return found
}

// Host returns the host of that name, or nil.
func (inv *Inventory) Host(name string) *Host { return inv.hosts[name] }

// Members returns the hosts of a group and of the groups inside it, in Ansible's order.
func (inv *Inventory) Members(name string) []*Host {
	if name == all {
		return inv.Hosts
	}
	if inv.groups[name] == nil {
		return nil
	}
	var members []*Host
	seen := map[*Host]bool{}
	for _, g := range reachable([]*group{inv.groups[name]}, childrenOf) {
		for _, host := range g.hosts {
			if !seen[host] {
				seen[host], members = true, append(members, host)
			}
		}
	}
	return members
}

// GroupBy adds the members of other groups to a group, as a playbook's group_by does.
func (inv *Inventory) GroupBy(name string, others ...string) {
	for _, other := range others {
		for _, host := range inv.Members(other) {
			if inv.groups[name] == nil {
				inv.addGroup(name, host.At)
			}
			inv.groups[name].add(host)
		}
	}
}
