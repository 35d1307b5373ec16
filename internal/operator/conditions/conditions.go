// Package conditions sets status conditions in the way that kstatus reads them.
package conditions

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/internal/text/shorten"
)

// State is the overall state of a resource. Each state is also a condition type.
type State string

const (
	Ready       State = "Ready"
	Reconciling State = "Reconciling"
	Stalled     State = "Stalled"
	Paused      State = "Paused"
)

// Set adds or updates one condition, and cuts its message to length.
// The transition time changes only with the status, and is as precise as the server stores it.
func Set(list *[]metav1.Condition, generation int64, condition metav1.Condition) {
	condition.ObservedGeneration = generation
	condition.Message = shorten.Message(condition.Message)
	condition.LastTransitionTime = metav1.NewTime(time.Now().Truncate(time.Second))
	meta.SetStatusCondition(list, condition)
}

// SetState sets the Ready condition, and then calls SetAbnormal.
func SetState(list *[]metav1.Condition, generation int64, state State, reason, message string) {
	ready := metav1.Condition{Type: string(Ready), Reason: reason, Message: message}
	switch state {
	case Ready:
		ready.Status = metav1.ConditionTrue
	case Paused:
		ready.Status = metav1.ConditionUnknown
	case Reconciling, Stalled:
		ready.Status = metav1.ConditionFalse
	}
	Set(list, generation, ready)
	SetAbnormal(list, generation, state, reason, message)
}

// SetAbnormal makes the condition named state true, unless state is Ready.
// It removes Reconciling and Stalled when they do not apply, since they are never false.
func SetAbnormal(list *[]metav1.Condition, generation int64, state State, reason, message string) {
	for _, other := range []State{Reconciling, Stalled} {
		if other != state {
			meta.RemoveStatusCondition(list, string(other))
		}
	}
	if state != Ready {
		Set(list, generation, metav1.Condition{
			Type: string(state), Status: metav1.ConditionTrue, Reason: reason, Message: message,
		})
	}
}
