package cluster

import (
	"maps"
	"slices"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

// ManagedLabelsFormat is the version of the record of labels and taints on a Node.
const ManagedLabelsFormat = 1

// TaintID is what tells a Node's taints apart.
func TaintID(t v1alpha1.Taint) string { return t.Key + ":" + string(t.Effect) }

// ManagedLabels returns the record that goes with the host's labels and taints.
func (h *Host) ManagedLabels() ManagedLabels {
	managed := ManagedLabels{Format: ManagedLabelsFormat, Labels: slices.Sorted(maps.Keys(h.Labels))}
	for _, taint := range h.Taints {
		managed.Taints = append(managed.Taints, TaintID(taint))
	}
	slices.Sort(managed.Taints)
	return managed
}

// labelChanges describes what an UpdateLabels step would do to the Node.
func labelChanges(host *Host, node *Node) []string {
	var changes []string
	want := host.ManagedLabels()
	// One that is already gone leaves only the record, if the Node has one.
	release := func(what string, present bool) {
		if present {
			changes = append(changes, "remove "+what)
		} else if node.Managed.Format > 0 {
			changes = append(changes, "stop managing "+what)
		}
	}
	for _, key := range want.Labels {
		if value, set := node.Labels[key]; !set || value != host.Labels[key] {
			changes = append(changes, "set label "+key+"="+host.Labels[key])
		} else if !slices.Contains(node.Managed.Labels, key) {
			changes = append(changes, "start managing label "+key)
		}
	}
	for _, key := range node.Managed.Labels {
		if !slices.Contains(want.Labels, key) {
			_, present := node.Labels[key]
			release("label "+key, present)
		}
	}
	for _, taint := range host.Taints {
		if !slices.Contains(node.Taints, taint) {
			changes = append(changes, "set taint "+TaintID(taint))
		} else if !slices.Contains(node.Managed.Taints, TaintID(taint)) {
			changes = append(changes, "start managing taint "+TaintID(taint))
		}
	}
	for _, id := range node.Managed.Taints {
		if !slices.Contains(want.Taints, id) {
			present := slices.ContainsFunc(node.Taints, func(t v1alpha1.Taint) bool { return TaintID(t) == id })
			release("taint "+id, present)
		}
	}
	if node.Cordoned {
		changes = append(changes, "uncordon it, since it stays after all")
	}
	return changes
}
