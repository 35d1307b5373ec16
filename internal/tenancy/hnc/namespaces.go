package hnc

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/tenancy"
)

// convertAnchors plans a SubNamespace for each anchor, and returns the specs of all SubNamespaces.
// An anchor's own metadata is left behind: a deployment tool that found its labels on a SubNamespace would prune it,
// and so delete the namespace.
func (c *conversion) convertAnchors() tenancy.Specs {
	specs := map[string]*v2.SubNamespaceSpec{}
	for _, sub := range c.SubNamespaces {
		specs[sub.Namespace+"/"+sub.Name] = &sub.Spec
	}
	for _, n := range c.sortedNodes() {
		if n.anchor == nil || specs[n.anchor.Namespace+"/"+n.Name] != nil {
			continue
		}
		spec := &v2.SubNamespaceSpec{Labels: n.keys().Labels.toMap(), Annotations: n.keys().Annotations.toMap()}
		// No spec may have a locked label, so the namespace keeps it as its own.
		maps.DeleteFunc(spec.Labels, func(key, _ string) bool { return c.rules.Locked(key) })
		specs[n.anchor.Namespace+"/"+n.Name] = spec
		u := newObject(v2.GroupVersion.WithKind("SubNamespace"), n.anchor.Namespace, n.Name)
		for field, values := range map[string]map[string]string{
			"labels": spec.Labels, "annotations": spec.Annotations,
		} {
			if len(values) > 0 {
				_ = unstructured.SetNestedStringMap(u.Object, values, "spec", field) // nothing is in the way
			}
		}
		c.plan.Changes = append(c.plan.Changes, Change{Object: u, Create: true, Note: "from its SubnamespaceAnchor"})
	}
	return func(ns *tenancy.Namespace) *v2.SubNamespaceSpec { return specs[ns.Parent()+"/"+ns.Name] }
}

// convertNamespaces plans the labels of Pando's trees, and returns the lineage of each namespace in a sound tree
// as the operator will see it.
func (c *conversion) convertNamespaces(
	specs tenancy.Specs, trusted, covered map[string]bool,
) map[*node][]*tenancy.Namespace {
	converted := map[*node]*tenancy.Namespace{}
	for _, n := range c.nodes {
		converted[n] = tenancy.NewNamespace(n.Namespace)
		converted[n].Labels = tenancy.Overlay(n.Labels, nil, n.pandoLabels(trusted[n.Name], covered[n.Name]))
	}
	lineages := map[*node][]*tenancy.Namespace{}
	for _, n := range c.sortedNodes() {
		var inherited tenancy.Metadata
		if n.inTree() && n.sound() {
			var lineage []*tenancy.Namespace
			for _, above := range n.lineage() {
				lineage = append(lineage, converted[above])
			}
			lineages[n], inherited = c.rules.Resolve(lineage, specs)
			position := c.rules.Inherit(converted[n], nil, nil).Labels
			maps.DeleteFunc(inherited.Labels, func(key, _ string) bool {
				return position[key] != "" || c.rules.IsTreeLabel(key)
			})
			c.checkUnchanged(n, "label", n.Labels, inherited.Labels)
			c.checkUnchanged(n, "annotation", n.Annotations, inherited.Annotations)
		}
		c.relabel(n, n.pandoLabels(trusted[n.Name], covered[n.Name]), inherited)
	}
	return lineages
}

// pandoLabels returns the labels that n must have before the operator starts.
func (n *node) pandoLabels(trusted, covered bool) map[string]string {
	labels := map[string]string{}
	if n.parent != nil {
		labels[v2.LabelParent] = n.parent.Name
	} else if n.inTree() {
		labels[v2.LabelType] = v2.TypeRoot
	}
	if trusted {
		labels[v2.LabelTrustedName] = "true"
	}
	if covered {
		labels[v1alpha1.LabelSubtreeQuota] = "true"
	}
	return labels
}

func (c *conversion) checkUnchanged(n *node, what string, live, inherited map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(inherited)) {
		if value, ok := live[key]; !ok || value != inherited[key] {
			c.refuse("Namespace "+n.Name, "the operator would give it another %s %s than HNC has; "+
				"set the value that it would inherit, or keep the config from handing that key down", what, key)
		}
	}
}

// relabel plans the one write to a namespace. Without the annotation of a subnamespace, an HNC that is started
// again deletes no namespace along with its anchor.
func (c *conversion) relabel(n *node, labels map[string]string, inherited tenancy.Metadata) {
	var notes []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if n.Labels[key] != labels[key] {
			notes = append(notes, key[strings.Index(key, "/")+1:]+"="+labels[key])
		}
	}
	annotated := n.anchor != nil && n.Annotations[annotationSubnamespaceOf] != ""
	if len(notes) == 0 && !annotated {
		return
	}
	patch := newObject(corev1.SchemeGroupVersion.WithKind("Namespace"), "", n.Name)
	patch.SetResourceVersion(n.ResourceVersion)
	patch.SetLabels(labels)
	if annotated {
		removal := map[string]any{annotationSubnamespaceOf: nil}
		_ = unstructured.SetNestedField(patch.Object, removal, "metadata", "annotations") // nothing is in the way
	}
	if len(inherited.Labels)+len(inherited.Annotations) > 0 && len(n.ManagedFields) > 0 {
		patch.SetManagedFields(disown(n.ManagedFields, inherited))
	}
	c.plan.Changes = append(c.plan.Changes, Change{Object: patch, Note: strings.Join(notes, ", ")})
}

// disown returns entries without the inherited keys. The operator can later remove only what nobody else owns.
func disown(entries []metav1.ManagedFieldsEntry, inherited tenancy.Metadata) []metav1.ManagedFieldsEntry {
	entries = slices.Clone(entries)
	for i, entry := range entries {
		var fields map[string]any
		if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil {
			continue
		}
		for key := range inherited.Labels {
			unstructured.RemoveNestedField(fields, "f:metadata", "f:labels", "f:"+key)
		}
		for key := range inherited.Annotations {
			unstructured.RemoveNestedField(fields, "f:metadata", "f:annotations", "f:"+key)
		}
		if text, err := json.Marshal(fields); err == nil {
			entries[i].FieldsV1 = metav1.NewFieldsV1(string(text))
		}
	}
	return entries
}
