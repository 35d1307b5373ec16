package tenants

import (
	"cmp"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/tenancy"
)

// treeOf returns the root of the tree that a name is in, or is requested in. Trees take turns in the queue.
func (c *Controller) treeOf(name string) string {
	if c.hierarchy().Namespace(name) == nil {
		if subs := c.subNamespaces.Indexed(name); len(subs) > 0 {
			name = subs[0].Namespace
		}
	}
	root, _ := tenancy.Root(c.hierarchy(), name)
	return root
}

func (c *Controller) enqueueAll() {
	for _, ns := range c.namespaces.All() {
		c.queue.Add(ns.Name)
	}
	for _, sub := range c.subNamespaces.All() {
		c.queue.Add(sub.Name)
	}
}

func (c *Controller) enqueueBelow(name string) {
	for _, ns := range tenancy.Descendants(c.hierarchy(), name) {
		c.queue.Add(ns.Name)
	}
}

func (c *Controller) namespaceChanged(before, after *tenancy.Namespace) {
	name := cmp.Or(after, before).Name
	c.queue.Add(name)
	c.enqueueBelow(name)
	if before == nil || before.Upstream() == "" {
		return
	}
	c.queue.Add(before.Upstream()) // its deletion or its creation may have waited for this child to go
	if before.HasTrustedName() && (after == nil || !after.HasTrustedName()) {
		// A source above may select it by its name, and has to be reported now.
		lineage, _ := tenancy.Lineage(c.hierarchy(), before) // nothing propagates through a broken link
		for _, above := range lineage {
			c.queue.Add(above.Name)
		}
	}
}

func (c *Controller) subNamespaceChanged(before, after *v2.SubNamespace) {
	c.queue.Add(cmp.Or(after, before).Name)
	if after == nil {
		c.queue.Add(before.Namespace) // its expiry may have waited for this child to go
	}
}

func (c *Controller) objectChanged(k *kind, before, after *tenancy.Object) {
	if before != nil && after != nil && before.Equivalent(after) {
		return // a quota's status changes with every pod
	}
	o := cmp.Or(after, before)
	propagates := func(o *tenancy.Object) bool { return o != nil && o.Propagates() }
	if !propagates(before) && !propagates(after) && !c.propagatesAbove(k, o) {
		return // most objects in a cluster
	}
	c.queue.Add(o.Namespace)
	// Descendants copy from the original, so a change to a copy does not affect them.
	if before != nil && !before.Synced || after != nil && !after.Synced {
		c.enqueueBelow(o.Namespace)
	}
}

// propagatesAbove reports whether o could conflict with an object that is propagated from above.
func (c *Controller) propagatesAbove(k *kind, o *tenancy.Object) bool {
	ns := c.hierarchy().Namespace(o.Namespace)
	if ns == nil {
		return false
	}
	lineage, _ := tenancy.Lineage(c.hierarchy(), ns) // nothing propagates through a broken link
	for _, above := range lineage {
		if other := k.Object(above.Name, o.Name); other != nil && other.Propagates() {
			return true
		}
	}
	return false
}
