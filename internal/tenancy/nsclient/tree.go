package nsclient

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/tenancy"
)

// Node is a namespace, or a SubNamespace that has none, with all that is below it.
type Node struct {
	Name string `json:"name"`
	// Type is root, template, or empty.
	Type string `json:"type,omitempty"`
	Status
	// Quotas are the SubtreeQuotas in this namespace.
	Quotas   []Quota `json:"quotas,omitempty"`
	Children []*Node `json:"children,omitempty"`

	exists bool // it is a namespace, and not only a SubNamespace
}

// Status is a SubNamespace's, or that of a namespace which is being deleted or has a broken link.
// Any other namespace has none.
type Status struct {
	State   v2.State `json:"state,omitempty"`
	Reason  string   `json:"reason,omitempty"`
	Message string   `json:"message,omitempty"`
	// Expires is when the TTL of its SubNamespace is over.
	Expires time.Time `json:"expires,omitzero"`
}

const stateTerminating v2.State = "Terminating"

func statusOf(sub *v2.SubNamespace) (s Status) {
	s.State, s.Reason, s.Message = tenancy.StateOf(sub)
	expiry, _ := tenancy.Expiry(sub) // an invalid TTL deletes nothing
	s.Expires = expiry.UTC()
	return s
}

func (v *view) status(ns *tenancy.Namespace) Status {
	if ns.Terminating {
		return Status{State: stateTerminating}
	}
	if sub := v.subNamespaceOf(ns); sub != nil {
		return statusOf(sub)
	}
	if _, err := tenancy.Lineage(v, ns); err != nil && v.complete {
		return Status{State: v2.StateStalled, Reason: tenancy.ReasonBrokenTree, Message: err.Error()}
	}
	return Status{}
}

// Tree returns the tree below top. Without a top it returns every tree or, to a user who may not
// list namespaces, as much as they see of the one around home.
func (c *Client) Tree(ctx context.Context, top, home string) ([]*Node, error) {
	trees, err := c.trees(ctx, top, home)
	if err != nil {
		return nil, err
	}
	return trees, c.addQuotas(ctx, trees)
}

func (c *Client) trees(ctx context.Context, top, home string) ([]*Node, error) {
	start := cmp.Or(top, home)
	v, err := c.readView(ctx, start)
	if err != nil {
		return nil, err
	}
	if top == "" && v.complete {
		return v.trees(), nil
	}
	ns := v.Namespace(start)
	switch {
	case ns == nil && v.complete:
		return nil, fmt.Errorf("namespace %s does not exist", start)
	case ns == nil:
		return nil, fmt.Errorf("you may neither list namespaces nor read %s; "+
			"name one of yours: pando ns tree NAMESPACE", start)
	case top == "":
		lineage := v.lineage(ns)
		for _, above := range lineage {
			if err := c.readDescendants(ctx, v, above.Name); err != nil {
				return nil, err
			}
		}
		ns = lineage[0]
	case ns.Parent() != "" && !v.complete && v.subNamespaces[ns.Parent()] == nil:
		if err := c.listSubNamespaces(ctx, v, ns.Parent()); ignoreInvisible(err) != nil {
			return nil, err
		}
	}
	return []*Node{v.node(ns, map[string]bool{})}, nil
}

// trees draws every namespace that takes part in tenancy once, those below a broken link or in a cycle included.
func (v *view) trees() []*Node {
	nodes, drawn := []*Node{}, map[string]bool{}
	for _, ns := range v.All() {
		top := v.lineage(ns)[0]
		if !drawn[top.Name] && !drawn[ns.Name] && (ns.Type() != "" || ns.Upstream() != "") {
			nodes = append(nodes, v.node(top, drawn))
		}
	}
	slices.SortFunc(nodes, byName)
	return nodes
}

func byName(a, b *Node) int { return cmp.Compare(a.Name, b.Name) }

func (v *view) node(ns *tenancy.Namespace, drawn map[string]bool) *Node {
	drawn[ns.Name] = true
	node := &Node{Name: ns.Name, Type: ns.Type(), Status: v.status(ns), exists: true}
	for _, child := range v.Below(ns.Name) {
		if !drawn[child.Name] {
			node.Children = append(node.Children, v.node(child, drawn))
		}
	}
	for _, sub := range v.subNamespaces[ns.Name] {
		if child := v.Namespace(sub.Name); child == nil || child.Parent() != ns.Name {
			node.Children = append(node.Children, &Node{Name: sub.Name, Status: statusOf(sub)})
		}
	}
	slices.SortFunc(node.Children, byName)
	return node
}
