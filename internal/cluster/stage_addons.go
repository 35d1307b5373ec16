package cluster

// applyAddons applies the addons one at a time, in the spec's order.
func applyAddons(s *snapshot) Decision {
	if s.running(ApplyAddon) {
		return Decision{}
	}
	if s.state.AddonError != "" {
		return waitFor(Problem{Reason: "the addons cannot be compared with the cluster: " + s.state.AddonError})
	}
	addons, waits := s.spec.Addons, awaitCloudController(s)
	if len(waits) > 0 {
		addons = addonsForUninitializedNodes(addons)
	}
	for _, addon := range addons {
		state := s.state.Addons[addon.Name]
		step := Step{Action: ApplyAddon, Addon: addon.Name, Reason: "the cluster differs from its manifests"}
		if addon.Absent {
			step.Reason, state.Current = markedAbsent, state.Deletes == 0
		}
		if addon.BuiltIn {
			step.Reason = "the cluster differs from spec.network"
		}
		if state.Deletes > 0 {
			step.Destroys = count(state.Deletes, "object") + " that it no longer declares"
		}
		if !state.Current {
			return take(step)
		}
	}
	return Decision{Waits: waits}
}
