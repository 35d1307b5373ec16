package tenancy

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
)

// subtreeOf returns the namespace whose subtree a label marks, if it is one that the operator maintains.
func (r *Rules) subtreeOf(key string) (namespace string, ok bool) {
	if namespace, ok = strings.CutSuffix(key, v2.TreeLabel("")); ok || !r.HNC.Enabled {
		return namespace, ok
	}
	return strings.CutSuffix(key, hncTreeSuffix)
}

// IsTreeLabel reports whether a label marks a subtree, and so is the operator's alone.
func (r *Rules) IsTreeLabel(key string) bool {
	_, ok := r.subtreeOf(key)
	return ok
}

// TreeLabels returns the labels that put the last namespace of lineage into its own subtree and those of its parents.
// Templates give none.
func (r *Rules) TreeLabels(lineage []*Namespace) map[string]string {
	want, last := map[string]string{}, len(lineage)-1
	if ns := lineage[last]; !ns.InTree() {
		if r.HNC.Enabled && !r.HNC.ExcludedNamespaces.match(ns.Name) {
			want[ns.Name+hncTreeSuffix] = "0"
		}
		return want
	}
	for depth := range lineage {
		ns := lineage[last-depth]
		want[v2.TreeLabel(ns.Name)] = strconv.Itoa(depth)
		if r.HNC.Enabled {
			want[ns.Name+hncTreeSuffix] = strconv.Itoa(depth)
		}
		if ns.Parent() == "" {
			return want
		}
	}
	// lineage starts below the root, so the rest is known only from the labels of its first namespace.
	for key, value := range lineage[0].Labels {
		if depth, err := strconv.Atoi(value); err == nil && r.IsTreeLabel(key) {
			want[key] = strconv.Itoa(depth + last)
		}
	}
	return want
}

// StaleTreeLabels returns, in order, the tree labels that ns has and want lacks.
func (r *Rules) StaleTreeLabels(ns *Namespace, want map[string]string) (keys []string) {
	for key := range ns.Labels {
		if _, wanted := want[key]; !wanted && r.IsTreeLabel(key) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// WithTreeLabels returns the labels of ns, which is changing from old, with the tree labels brought up to date.
// One that the change itself sets is left for CheckNamespace to judge. Below a broken link they stay as they were.
func (r *Rules) WithTreeLabels(namespaces Hierarchy, old, ns *Namespace) map[string]string {
	labels := r.rightTreeLabels(namespaces, old, ns)
	copyKeys(labels, ns.Labels, func(key string) bool { return !r.IsTreeLabel(key) || !sameLabel(old, ns, key) })
	return labels
}

func (r *Rules) rightTreeLabels(namespaces Hierarchy, old, ns *Namespace) map[string]string {
	if lineage, err := Lineage(namespaces, ns); err == nil {
		return r.TreeLabels(lineage)
	}
	before := map[string]string{}
	copyKeys(before, old.Labels, r.IsTreeLabel)
	return before
}

// checkTreeLabels denies any change that makes a tree label wrong.
func (r *Rules) checkTreeLabels(namespaces Hierarchy, old, ns *Namespace) error {
	right := &Namespace{Metadata: Metadata{Labels: r.rightTreeLabels(namespaces, old, ns)}}
	for _, key := range ChangedLabels(old, ns) {
		if r.IsTreeLabel(key) && !sameLabel(right, ns, key) {
			return fmt.Errorf("label %s follows from the place of %s in its tree, and only the operator changes it",
				key, ns.Name)
		}
	}
	return nil
}

// ChangedLabels returns, in order, the keys of the labels that differ between two versions of a namespace.
func ChangedLabels(old, ns *Namespace) []string {
	keys := slices.Sorted(maps.Keys(Overlay(old.Labels, nil, ns.Labels)))
	return slices.DeleteFunc(keys, func(key string) bool { return sameLabel(old, ns, key) })
}

func sameLabel(a, b *Namespace, key string) bool {
	first, inFirst := a.Labels[key]
	second, inSecond := b.Labels[key]
	return first == second && inFirst == inSecond
}
