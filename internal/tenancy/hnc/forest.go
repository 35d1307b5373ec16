package hnc

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
)

// node is a namespace that HNC manages.
type node struct {
	*corev1.Namespace
	hierarchy Hierarchy
	parent    *node
	children  []*node
	// anchor is nil unless this is a subnamespace.
	anchor *Anchor
	// broken is set if it is not known where the namespace belongs. That has been reported.
	broken bool
}

func (n *node) inTree() bool { return n.parent != nil || len(n.children) > 0 }

// lineage returns the namespaces from the root down to n.
func (n *node) lineage() []*node {
	if n.parent == nil {
		return []*node{n}
	}
	return append(n.parent.lineage(), n)
}

// sound reports whether n and its ancestors are what HNC takes them for.
func (n *node) sound() bool { return !n.broken && (n.parent == nil || n.parent.sound()) }

// keys returns the labels and annotations that n sets for its subtree.
func (n *node) keys() managedKeys {
	if n.anchor != nil {
		return n.anchor.Spec
	}
	return n.hierarchy.Spec.managedKeys
}

func (n *node) treeLabels() map[string]string {
	labels := map[string]string{}
	for depth, above := 0, n; above != nil; depth, above = depth+1, above.parent {
		labels[above.Name+treeLabelSuffix] = strconv.Itoa(depth)
	}
	return labels
}

// labelsForSelectors returns n's labels as HNC keeps them.
func (n *node) labelsForSelectors() map[string]string {
	labels := n.treeLabels()
	maps.Copy(labels, n.Labels)
	return labels
}

// buildForest links the namespaces. It goes by the specs and not by HNC's conditions, which nothing updates
// once HNC is stopped.
func (c *conversion) buildForest() {
	c.nodes = map[string]*node{}
	for i := range c.Namespaces {
		if ns := &c.Namespaces[i]; c.Flags.manages(ns.Name) && ns.DeletionTimestamp == nil {
			c.nodes[ns.Name] = &node{Namespace: ns}
		}
	}
	for _, hierarchy := range c.Hierarchies {
		if n := c.nodes[hierarchy.Namespace]; n != nil && hierarchy.Name == hierarchyName {
			n.hierarchy = hierarchy
		}
	}
	converted := map[[2]string]bool{}
	for _, sub := range c.SubNamespaces {
		converted[[2]string{sub.Namespace, sub.Name}] = true
	}
	for i := range c.Anchors {
		anchor := &c.Anchors[i]
		c.bindAnchor(anchor, converted[[2]string{anchor.Namespace, anchor.Name}])
	}
	for _, n := range c.sortedNodes() {
		c.link(n)
	}
	for _, n := range c.sortedNodes() {
		if n.sound() {
			c.checkTreeLabels(n)
		}
	}
	c.checkPandoLinks()
}

func (c *conversion) sortedNodes() []*node {
	return slices.SortedFunc(maps.Values(c.nodes), func(a, b *node) int { return cmp.Compare(a.Name, b.Name) })
}

// bindAnchor gives an anchor to its namespace. converted says whether it has a SubNamespace already.
func (c *conversion) bindAnchor(anchor *Anchor, converted bool) {
	id, n := "SubnamespaceAnchor "+anchor.Namespace+"/"+anchor.Name, c.nodes[anchor.Name]
	// An interrupted take-over has exchanged the annotation for a label.
	owned := n != nil && (n.Annotations[annotationSubnamespaceOf] == anchor.Namespace ||
		converted && n.Labels[v2.LabelParent] == anchor.Namespace)
	switch deleted := anchor.DeletionTimestamp != nil; {
	case c.nodes[anchor.Namespace] == nil, deleted && !owned:
	case deleted:
		n.anchor = anchor
		c.refuse(id, "it is being deleted, and its namespace is not yet; wait for HNC, or delete the namespace")
	case owned:
		n.anchor = anchor
	case !c.Flags.manages(anchor.Name):
		c.refuse(id, "HNC excludes the namespace of that name; delete the anchor")
	case n == nil:
		c.refuse(id, "its namespace is missing or being deleted; wait for HNC to create it, or delete the anchor")
	default:
		c.refuse(id, "namespace %s is not its subnamespace, and a SubNamespace might delete it; "+
			"delete the anchor, which leaves the namespace", anchor.Name)
	}
}

// link gives n its parent. The annotation of a subnamespace overrides its HierarchyConfiguration.
func (c *conversion) link(n *node) {
	name := cmp.Or(n.Annotations[annotationSubnamespaceOf], n.hierarchy.Spec.Parent)
	if n.anchor != nil {
		name = n.anchor.Namespace
	}
	if name == "" || n.isExternal() {
		return
	}
	id, parent := "Namespace "+n.Name, c.nodes[name]
	const remedy = "give it another parent, or none"
	n.broken = true
	switch {
	case !c.Flags.manages(name):
		c.refuse(id, "HNC excludes its parent %s; %s", name, remedy)
	case parent == nil:
		c.refuse(id, "its parent %s is missing or being deleted; %s", name, remedy)
	case slices.Contains(parent.lineage(), n):
		c.refuse(id, "it is in a cycle with its parent %s; %s", name, remedy)
	default:
		n.parent, parent.children, n.broken = parent, append(parent.children, n), false
		if n.anchor == nil && n.Annotations[annotationSubnamespaceOf] != "" {
			c.refuse(id, "its SubnamespaceAnchor in %s is missing; create it, or remove the annotation %s",
				name, annotationSubnamespaceOf)
		}
	}
}

// isExternal reports whether another tool keeps the hierarchy above n.
func (n *node) isExternal() bool { return cmp.Or(n.Annotations[annotationManagedBy], Group) != Group }

// checkTreeLabels requires that HNC has accepted n's place. While its webhooks are gone, any admin of a namespace
// can name any parent.
func (c *conversion) checkTreeLabels(n *node) {
	live := maps.Clone(n.Labels)
	maps.DeleteFunc(live, func(key, _ string) bool { return !strings.HasSuffix(key, treeLabelSuffix) })
	switch id := "Namespace " + n.Name; {
	case n.isExternal() && (n.inTree() || len(live) > 1):
		c.refuse(id, "%q manages it, and Pando cannot follow a hierarchy that is kept elsewhere; "+
			"remove the annotation %s to make it a root", n.Annotations[annotationManagedBy], annotationManagedBy)
	case n.lineage()[0].isExternal(), len(live) == 0, maps.Equal(live, n.treeLabels()):
		return
	default:
		c.refuse(id, "its tree labels do not match its ancestors, so HNC has not accepted where it is; "+
			"wait for HNC, or restore its parent")
	}
	n.broken = true
}

// checkPandoLinks refuses Pando's own labels where they would change one of HNC's trees.
func (c *conversion) checkPandoLinks() {
	inTree := func(name string) bool { return c.nodes[name] != nil && c.nodes[name].inTree() }
	for _, ns := range c.Namespaces {
		want := map[string]string{}
		switch n := c.nodes[ns.Name]; {
		case ns.DeletionTimestamp != nil, n != nil && n.broken:
			continue
		case inTree(ns.Name) && n.parent != nil:
			want[v2.LabelParent] = n.parent.Name
		case inTree(ns.Name):
			want[v2.LabelType] = v2.TypeRoot
		case !inTree(ns.Labels[v2.LabelParent]):
			continue
		}
		for _, key := range []string{v2.LabelParent, v2.LabelTemplate, v2.LabelType} {
			if value := ns.Labels[key]; value != "" && value != want[key] {
				c.refuse("Namespace "+ns.Name,
					"its label %s=%s contradicts HNC's hierarchy; remove the label", key, value)
			}
		}
	}
}
