// Package kubespray turns a Kubespray inventory into a Cluster, and accounts for all that it leaves behind.
// It does no I/O.
package kubespray

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster/kubespray/ansible"
	"github.com/pando-k8s/pando/manifest"
)

// Kubespray's groups.
const (
	controlPlaneGroup = "kube_control_plane"
	workerGroup       = "kube_node"
	etcdGroup         = "etcd"
	reflectorGroup    = "calico_rr"
	bastionGroup      = "bastion"
)

// Options override what the inventory says.
type Options struct {
	Name    string
	Version string
}

// Result is a valid Cluster, and a Note for everything in the inventory that it does not hold.
type Result struct {
	Cluster *v1alpha1.Cluster
	// Notes are sorted by Class and place.
	Notes []Note
}

// converter is the state of one conversion.
type converter struct {
	inventory *ansible.Inventory
	// nodes are the hosts that become Nodes, and controlPlanes those of them with that role.
	nodes, controlPlanes []*ansible.Scope
	// bastion may be nil.
	bastion *ansible.Scope
	draft   draft
	ledger
}

// Convert adds to inv the groups that Kubespray derives. It fails only if no valid Cluster can be made.
func Convert(inv *ansible.Inventory, options Options) (*Result, error) {
	inv.GroupBy(controlPlaneGroup, "kube-master")
	inv.GroupBy(workerGroup, "kube-node")
	inv.GroupBy(reflectorGroup, "calico-rr")
	inv.GroupBy("k8s_cluster", "k8s-cluster", controlPlaneGroup, workerGroup, reflectorGroup)
	if len(inv.Members(controlPlaneGroup)) == 0 {
		return nil, errors.New("no host is in the group kube_control_plane (or kube-master), so this is no Kubespray inventory")
	}
	c := &converter{inventory: inv, draft: newDraft(), ledger: newLedger()}
	c.pickHosts()
	if err := c.identify(options); err != nil {
		return nil, err
	}
	c.carryNetwork()
	c.carryEndpoint()
	c.carrySettings()
	hosts, ssh := c.carryHosts()
	c.makeRoom(len(hosts))
	c.draft.Spec.Hosts, c.draft.Spec.SSH = hosts, ssh
	if faults := c.draft.faults(); len(faults) > 0 {
		return nil, fmt.Errorf("the inventory makes no valid Cluster: %w", faults)
	}
	return &Result{Cluster: c.draft.cluster(), Notes: c.account()}, nil
}

func (c *converter) identify(options Options) error {
	if options.Name != "" {
		if err := c.try(func(d *draft) error { d.Name = options.Name; return nil }); err != nil {
			return fmt.Errorf("--name %w", err)
		}
	} else {
		c.draft.Name = cmp.Or(objectName(c.inventory.Name), c.draft.Name)
	}
	c.draft.Labels = c.inventory.Labels
	return c.carryVersion(options.Version)
}

// try makes a change, unless it fails or the Cluster would not be valid with it.
func (c *converter) try(change func(*draft) error) error {
	changed := c.draft
	if err := change(&changed); err != nil {
		return err
	}
	if faults := changed.faults(); len(faults) > 0 {
		return fmt.Errorf("is refused as %s: %s", faults[0].Path, faults[0].Message)
	}
	c.draft = changed
	return nil
}

// reading is one variable as one or more hosts see it.
type reading struct {
	name string
	// value is Null if the variable is not set, and Unknown if the hosts disagree.
	value ansible.Value
	// from are its assignments, and through those that its Jinja refers to.
	from, through []*ansible.Variable
}

// isSet reports whether the variable says anything.
func (r reading) isSet() bool { return !r.value.IsEmpty() }

func (r reading) at() manifest.Position {
	if len(r.from) == 0 {
		return manifest.Position{}
	}
	return r.from[0].At
}

// placeOf returns the line of an entry of the value. In INI, entries have none of their own.
func (r reading) placeOf(entry ansible.Field) manifest.Position { return cmp.Or(entry.At, r.at()) }

// read resolves a variable for each of the hosts.
func read(name string, hosts ...*ansible.Scope) reading {
	r := reading{name: name}
	seen, differs := map[*ansible.Variable]bool{}, false
	isSeen := func(v *ansible.Variable) bool {
		defer func() { seen[v] = true }()
		return seen[v]
	}
	for i, host := range hosts {
		var value ansible.Value
		if variable := host.Lookup(name); variable != nil {
			var through []*ansible.Variable
			value, through = host.Resolve(variable)
			if !isSeen(variable) {
				r.from = append(r.from, variable)
			}
			r.through = append(r.through, slices.DeleteFunc(through, isSeen)...)
		}
		differs = differs || i > 0 && !value.Equal(r.value) && (!value.IsEmpty() || r.isSet())
		r.value = value
	}
	if differs {
		r.value = ansible.Value{Kind: ansible.Unknown, Text: "differs between hosts, and Pando has one value for the cluster"}
	}
	return r
}

// carry tries a change that a variable asks for, if it is set, and records what became of it.
func (c *converter) carry(r reading, change change) bool {
	if !r.isSet() {
		c.settle(r, nil)
		return false
	}
	err := known(r.value)
	if err == nil {
		err = c.try(func(d *draft) error { return change(d, r.value) })
	}
	c.settle(r, err)
	return err == nil
}

// carryEach is carry for each entry of a map or item of a list, so that one bad entry loses no other.
func (c *converter) carryEach(r reading, want ansible.Kind, change func(*draft, ansible.Field) error) {
	c.settleEach(r, want, func(entry ansible.Field) error {
		return c.try(func(d *draft) error { return change(d, entry) })
	})
}
