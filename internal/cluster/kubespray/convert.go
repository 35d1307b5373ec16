// Package kubespray turns a Kubespray inventory into a Cluster, and reports everything that it leaves out.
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

// Result is a valid Cluster, and a Note for everything in the inventory that it does not contain.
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
	report  report
}

// Convert adds to inv the groups that Kubespray derives. It fails only if no valid Cluster can be made.
func Convert(inv *ansible.Inventory, options Options) (*Result, error) {
	inv.GroupBy(controlPlaneGroup, "kube-master")
	inv.GroupBy(workerGroup, "kube-node")
	inv.GroupBy(reflectorGroup, "calico-rr")
	inv.GroupBy("k8s_cluster", "k8s-cluster", controlPlaneGroup, workerGroup, reflectorGroup)
	if len(inv.Members(controlPlaneGroup)) == 0 {
		return nil,
			errors.New("no host is in the group kube_control_plane (or kube-master), so this is no Kubespray inventory")
	}
	c := &converter{inventory: inv, draft: newDraft(), report: newReport()}
	c.pickHosts()
	if err := c.convertIdentity(options); err != nil {
		return nil, err
	}
	c.convertNetwork()
	c.convertEndpoint()
	c.convertSettings()
	hosts, ssh := c.convertHosts()
	c.fitNodeCIDRs(len(hosts))
	c.draft.Spec.Hosts, c.draft.Spec.SSH = hosts, ssh
	if errs := c.draft.validate(); len(errs) > 0 {
		return nil, fmt.Errorf("the inventory makes no valid Cluster: %w", errs)
	}
	scopes := slices.Clone(c.nodes)
	if c.bastion != nil {
		scopes = append(scopes, c.bastion)
	}
	return &Result{Cluster: c.draft.cluster(), Notes: c.report.finish(inv, scopes)}, nil
}

func (c *converter) convertIdentity(options Options) error {
	if options.Name != "" {
		if err := c.try(func(d *draft) error { d.Name = options.Name; return nil }); err != nil {
			return fmt.Errorf("--name %w", err)
		}
	} else {
		c.draft.Name = cmp.Or(objectName(c.inventory.Name), c.draft.Name)
	}
	c.draft.Labels = c.inventory.Labels
	return c.convertVersion(options.Version)
}

// try makes a change, unless it fails or the Cluster would not be valid with it.
func (c *converter) try(change func(*draft) error) error {
	changed := c.draft
	if err := change(&changed); err != nil {
		return err
	}
	if errs := changed.validate(); len(errs) > 0 {
		return fmt.Errorf("is refused as %s: %s", errs[0].Path, errs[0].Message)
	}
	c.draft = changed
	return nil
}

// resolvedVar is one variable as one or more hosts see it.
type resolvedVar struct {
	name string
	// value is Null if the variable is not set, and Unknown if the hosts disagree.
	value ansible.Value
	// assignments set the variable, and references are the variables that its Jinja refers to.
	assignments, references []*ansible.Variable
}

// isSet reports whether the variable says anything.
func (r resolvedVar) isSet() bool { return !r.value.IsEmpty() }

func (r resolvedVar) at() manifest.Position {
	if len(r.assignments) == 0 {
		return manifest.Position{}
	}
	return r.assignments[0].At
}

// positionOf returns the line of an entry of the value. In INI, entries have none of their own.
func (r resolvedVar) positionOf(entry ansible.Field) manifest.Position {
	return cmp.Or(entry.At, r.at())
}

// resolve resolves a variable for each of the hosts.
func resolve(name string, hosts ...*ansible.Scope) resolvedVar {
	r := resolvedVar{name: name}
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
				r.assignments = append(r.assignments, variable)
			}
			r.references = append(r.references, slices.DeleteFunc(through, isSeen)...)
		}
		differs = differs || i > 0 && !value.Equal(r.value) && (!value.IsEmpty() || r.isSet())
		r.value = value
	}
	if differs {
		r.value = ansible.Value{
			Kind: ansible.Unknown, Text: "differs between hosts, and Pando has one value for the cluster",
		}
	}
	return r
}

// convert tries a change that a variable asks for, if it is set, and records what became of it.
func (c *converter) convert(r resolvedVar, change change) bool {
	if !r.isSet() {
		c.report.record(r, nil)
		return false
	}
	err := checkKnown(r.value)
	if err == nil {
		err = c.try(func(d *draft) error { return change(d, r.value) })
	}
	c.report.record(r, err)
	return err == nil
}

// convertEach is convert for each entry of a map or item of a list, so that one bad entry loses no other.
func (c *converter) convertEach(r resolvedVar, want ansible.Kind, change func(*draft, ansible.Field) error) {
	c.report.recordEach(r, want, func(entry ansible.Field) error {
		return c.try(func(d *draft) error { return change(d, entry) })
	})
}
