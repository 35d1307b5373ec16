package cluster

import (
	"cmp"
	"slices"
	"time"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

// remember brings the last record up to date with what is seen.
func (h *healer) remember(last v1alpha1.HealingStatus) {
	h.Record.Actions = last.Actions
	for _, m := range h.machines {
		entry := v1alpha1.HostHealing{Name: m.Name}
		if i := slices.IndexFunc(last.Hosts, func(e v1alpha1.HostHealing) bool { return e.Name == m.Name }); i >= 0 {
			entry = last.Hosts[i]
		}
		unhealthy := h.ailment(m) != ""
		switch {
		case unhealthy && h.Enabled:
			entry.UnhealthySince = cmp.Or(entry.UnhealthySince, &h.now)
		case m.busy(): // perhaps with the last action
		case !h.state.Available: // nothing shows that it has recovered
			entry.UnhealthySince = nil
		default:
			entry.UnhealthySince, entry.Tried = nil, nil
		}
		// A spare that has joined stays the host's, so that one that comes and goes does not use them all up.
		spare := h.byName[entry.Spare]
		if spare == nil || spare.absent() || h.state.Available && !spare.wanted() && (!spare.reached() || !unhealthy && !m.absent()) {
			entry.Spare = ""
		}
		if entry.UnhealthySince != nil || len(entry.Tried) > 0 || entry.Spare != "" {
			h.Record.Hosts = append(h.Record.Hosts, entry)
		}
	}
}

func (h *healer) entry(host string) v1alpha1.HostHealing {
	for _, entry := range h.Record.Hosts {
		if entry.Name == host {
			return entry
		}
	}
	return v1alpha1.HostHealing{}
}

// replaced reports whether a spare has joined for the host.
func (h *healer) replaced(m *machine) bool {
	spare := h.byName[h.entry(m.Name).Spare]
	return spare != nil && spare.node != nil
}

// due returns when an unhealthy host may next be acted on: it has had time to recover by itself,
// and the last action, on whichever host, has had time to work.
func (h *healer) due(m *machine) time.Time {
	since := h.entry(m.Name).UnhealthySince.Time
	if n := len(h.Record.Actions); n > 0 && h.Record.Actions[n-1].Time.After(since) {
		since = h.Record.Actions[n-1].Time.Time
	}
	return since.Add(h.After)
}

func budgeted(action Action) bool { return action != Taint && action != Untaint }

// spent returns the actions that count towards the budget now.
func (h *healer) spent() []v1alpha1.HealingAction {
	return slices.DeleteFunc(slices.Clone(h.Record.Actions), func(a v1alpha1.HealingAction) bool { return h.now.Sub(a.Time.Time) >= h.Window })
}

// propose makes step the one to take, unless there is one.
func (h *healer) propose(step Step) {
	if h.Step != nil {
		return
	}
	h.Step, h.RecordWithStep = &step, *h.Record.DeepCopy()
	if !budgeted(step.Action) {
		return
	}
	h.RecordWithStep.Actions = append(h.spent(), v1alpha1.HealingAction{Time: h.now, Host: step.Host, Action: string(step.Action)})
	entry := &h.RecordWithStep.Hosts[slices.IndexFunc(h.RecordWithStep.Hosts, func(e v1alpha1.HostHealing) bool { return e.Name == step.Host })]
	if step.Action == EnlistSpare {
		entry.Spare = step.HostSpec.Name
	} else {
		entry.Tried = append(entry.Tried, string(step.Action))
	}
}
