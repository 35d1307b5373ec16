package cluster

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

// healingHistory answers what healing has done, and when it may act next. It never changes once it is made.
type healingHistory struct {
	record v1alpha1.HealingStatus
	policy HealingPolicy
	now    metav1.Time
}

// newHealingHistory brings the last record up to date with what is observed.
func newHealingHistory(s *snapshot, policy HealingPolicy, last v1alpha1.HealingStatus) healingHistory {
	now := metav1.NewTime(s.state.Now.Truncate(time.Second))
	record := v1alpha1.HealingStatus{Actions: last.Actions}
	for _, h := range s.hosts {
		entry := healingHistory{record: last}.of(h.Name)
		unhealthy := unhealthyReason(s, h) != ""
		switch {
		case unhealthy && policy.Enabled:
			entry.UnhealthySince = cmp.Or(entry.UnhealthySince, &now)
		case h.busy(): // perhaps with the last action
		case !s.state.Available: // nothing shows that it has recovered
			entry.UnhealthySince = nil
		default:
			entry.UnhealthySince, entry.Tried = nil, nil
		}
		// A spare that has joined stays assigned to the host, so that a flapping host does not use up all spares.
		spare, recovered := s.host(entry.Spare), !unhealthy && !h.absent()
		if spare == nil || spare.absent() || s.state.Available && !spare.wanted() && (!spare.reached() || recovered) {
			entry.Spare = ""
		}
		if entry.UnhealthySince != nil || len(entry.Tried) > 0 || entry.Spare != "" {
			record.Hosts = append(record.Hosts, entry)
		}
	}
	return healingHistory{record, policy, now}
}

func (h healingHistory) index(host string) int {
	return slices.IndexFunc(h.record.Hosts, func(e v1alpha1.HostHealing) bool { return e.Name == host })
}

// of returns the host's entry, or an empty one.
func (h healingHistory) of(host string) v1alpha1.HostHealing {
	if i := h.index(host); i >= 0 {
		return h.record.Hosts[i]
	}
	return v1alpha1.HostHealing{Name: host}
}

// enlisted reports whether a spare is assigned to some host.
func (h healingHistory) enlisted(spare string) bool {
	return slices.ContainsFunc(h.record.Hosts, func(e v1alpha1.HostHealing) bool { return e.Spare == spare })
}

// nextActionTime returns when an unhealthy host may next be acted on: it has had time to recover by itself,
// and the last action, on whichever host, has had time to work.
func (h healingHistory) nextActionTime(host string) time.Time {
	since := h.of(host).UnhealthySince.Time
	if n := len(h.record.Actions); n > 0 && h.record.Actions[n-1].Time.After(since) {
		since = h.record.Actions[n-1].Time.Time
	}
	return since.Add(h.policy.After)
}

func (h healingHistory) isFuture(t time.Time) bool { return h.now.Time.Before(t) }

func usesBudget(action Action) bool { return action != Taint && action != Untaint }

// recentActions returns the actions that count towards the budget.
func (h healingHistory) recentActions() []v1alpha1.HealingAction {
	return slices.DeleteFunc(slices.Clone(h.record.Actions), func(a v1alpha1.HealingAction) bool {
		return h.now.Sub(a.Time.Time) >= h.policy.Window
	})
}

// budgetSpentUntil reports whether the budget is used up, and when it allows the next action.
func (h healingHistory) budgetSpentUntil() (until time.Time, spent bool) {
	recent := h.recentActions()
	if len(recent) < h.policy.MaxActions {
		return time.Time{}, false
	}
	return recent[len(recent)-h.policy.MaxActions].Time.Add(h.policy.Window), true
}

func (h healingHistory) current() v1alpha1.HealingStatus { return *h.record.DeepCopy() }

// withTimersReset returns the record after which every host gets its full time to recover again.
func (h healingHistory) withTimersReset() v1alpha1.HealingStatus {
	record := h.current()
	for i := range record.Hosts {
		record.Hosts[i].UnhealthySince = nil
	}
	return record
}

// withStep returns the record that includes a step.
func (h healingHistory) withStep(step Step) v1alpha1.HealingStatus {
	record := h.current()
	if !usesBudget(step.Action) {
		return record
	}
	action := v1alpha1.HealingAction{Time: h.now, Host: step.Host, Action: string(step.Action)}
	record.Actions = append(h.recentActions(), action)
	if entry := &record.Hosts[h.index(step.Host)]; step.Action == EnlistSpare {
		entry.Spare = step.HostSpec.Name
	} else {
		entry.Tried = append(entry.Tried, action.Action)
	}
	return record
}
