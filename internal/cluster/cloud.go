package cluster

import "slices"

const (
	// UninitializedTaint is on a Node until a cloud controller manager has initialized it.
	UninitializedTaint = "node.cloudprovider.kubernetes.io/uninitialized"
	// CloudProviderField is a key of Spec.Settings.
	CloudProviderField = "spec.cloudProvider"
)

// LacksCloudController reports whether the Nodes need a cloud controller manager that neither the spec brings
// nor the cluster shows any sign of.
func LacksCloudController(spec Spec, state State) bool {
	lacks := spec.Settings[CloudProviderField] != "" &&
		!slices.ContainsFunc(spec.Addons, func(a Addon) bool { return a.CloudController })
	for _, node := range state.Nodes {
		lacks = lacks && node.Uninitialized
	}
	return lacks
}

// awaitCloudController lists the Nodes that a cloud controller manager has yet to initialize.
func awaitCloudController(s *snapshot) (waits []Problem) {
	if s.spec.Settings[CloudProviderField] == "" || LacksCloudController(s.spec, s.state) {
		return nil
	}
	for _, h := range s.hosts {
		if h.idleNode() && h.node != nil && h.node.Uninitialized {
			waits = append(waits, h.problem("the cloud controller manager has not initialized its Node",
				"see that controller's log; most need the Node to have the name of its machine"))
		}
	}
	return waits
}

// addonsForUninitializedNodes returns the addons up to the last that a cloud controller manager needs,
// without those that would wait for pods which cannot start yet.
func addonsForUninitializedNodes(addons []Addon) []Addon {
	needed := func(a Addon) bool { return a.CloudController || a.PodNetwork }
	for len(addons) > 0 && !needed(addons[len(addons)-1]) {
		addons = addons[:len(addons)-1]
	}
	return slices.DeleteFunc(slices.Clone(addons), func(a Addon) bool { return a.RunsHooks && !needed(a) })
}

// assumeInitialized predicts that the cloud controller manager does its work, once it has been applied.
func (s *State) assumeInitialized(spec Spec) {
	pending := func(a Addon) bool { return a.CloudController && !s.Addons[a.Name].Current }
	if LacksCloudController(spec, *s) || slices.ContainsFunc(spec.Addons, pending) {
		return
	}
	for name, node := range s.Nodes {
		node.Uninitialized = false
		s.Nodes[name] = node
	}
}
