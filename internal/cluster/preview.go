package cluster

import (
	"slices"
)

// Plan is all that a run would do, in order.
type Plan struct {
	Steps []Step `json:"steps"`
	// Blockers need a person. A run that would meet one does not start.
	Blockers []Problem `json:"holds,omitempty"`
	// Waits are what is wrong now, and should resolve by itself.
	Waits    []Problem `json:"waits,omitempty"`
	Warnings []Problem `json:"notes,omitempty"`
	// Partial says that the cluster does not answer, so that more steps may follow once it does.
	Partial bool `json:"partial,omitempty"`
}

// Destructive returns the steps that need consent.
func (p Plan) Destructive() []Step {
	return slices.DeleteFunc(slices.Clone(p.Steps), func(s Step) bool { return s.Destroys == "" })
}

// maxPlannedRepeats ends a preview in which a step is decided again and again. No sound plan comes near it.
const maxPlannedRepeats = 16

// Preview returns the plan that leads from state to spec if every step succeeds.
// Steps in progress must have ended: their outcome is not guessed.
func Preview(spec Spec, op Operation, state State) Plan { return preview(spec, op, state, Decide) }

func preview(spec Spec, op Operation, state State, decide func(Spec, Operation, State) Decision) Plan {
	// Batches change neither the steps nor their order, and a round for each would make large plans slow.
	state, spec.MaxUnavailable = state.clone(), len(spec.Hosts)
	decision := decide(spec, op, state)
	plan := Plan{Steps: []Step{}, Warnings: decision.Warnings, Waits: decision.Waits}
	repeats := map[string]int{}
	for settled := false; ; decision = decide(spec, op, state) {
		switch {
		case len(decision.Steps) > 0:
			for _, step := range decision.Steps {
				if repeats[step.String()]++; !state.apply(step) || repeats[step.String()] > maxPlannedRepeats {
					reason := "the effect of the step " + step.String() + " cannot be predicted"
					plan.Blockers = []Problem{{Reason: reason, Remedy: "this is a bug in Pando; please report it"}}
					return plan
				}
			}
			plan.Steps, settled = append(plan.Steps, decision.Steps...), false
		case len(decision.Waits) > 0 && state.Available && !settled:
			state.assumeReady()
			state.assumeInitialized(spec)
			state.assumeNetworkReady(spec.Network)
			settled = true
		default:
			if plan.Blockers, plan.Partial = decision.Blockers, len(decision.Waits) > 0; plan.Partial {
				plan.Waits = decision.Waits
			}
			plan.Warnings = slices.Concat(plan.Warnings,
				onlyWorkerWarnings(spec, plan.Steps), pdbWarnings(state, plan.Steps))
			return plan
		}
	}
}
