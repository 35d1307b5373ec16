package tenancy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pando-k8s/pando/internal/text/shorten"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
)

// The reasons of conditions and Events, besides v2.ReasonConflict.
const (
	// ReasonPending is the schema's default, until the operator has something to report.
	ReasonPending        = "Pending"
	ReasonProgressing    = "Progressing"
	ReasonObjectConflict = "ObjectConflict"
	ReasonCopyFailed     = "CopyFailed"
	ReasonNamespace      = "NamespaceFailed"
	ReasonInvalidMode    = "InvalidPropagate"
	ReasonBrokenTree     = "BrokenTree"
	ReasonWatchFailed    = "WatchFailed"
	ReasonSelector       = "SelectorRefused"
	ReasonInvalidTTL     = "InvalidTTL"
	ReasonNotExpired     = "ExpiryBlocked"
)

// Problem is a reason why a namespace is not ready.
type Problem struct {
	// Reason is ReasonProgressing for a transient problem. Any other needs a user's action.
	Reason string
	// Message names the object and the cause.
	Message string
}

// Progressing returns a transient problem.
func Progressing(message string) Problem { return Problem{Reason: ReasonProgressing, Message: message} }

// Problem returns what keeps a step's copy from being written, if that stalls the namespace.
func (s Step) Problem() (_ Problem, blocked bool) {
	switch {
	case s.Action == Conflict:
		return Problem{Reason: ReasonObjectConflict, Message: fmt.Sprintf(
			"%s %s in %s is not a copy, and conflicts with the one from %s; "+
				"delete it, or annotate the source with %s: %s",
			s.Kind.Kind, s.Name, s.Namespace, s.Source.Namespace, v2.AnnotationOnConflict,
			v2.OnConflictOverwrite)}, true
	case s.Action == Unportable:
		return Problem{Reason: ReasonCopyFailed, Message: fmt.Sprintf(
			"Secret %s in %s is a ServiceAccount's token, which cannot be copied; remove its annotation %s",
			s.Name, s.Source.Namespace, v2.AnnotationPropagate)}, true
	case s.Action == Suspend && s.Refusal != nil && s.suspensionBlocksReady():
		return refusedSelector(s.Kind, s.Source, s.Refusal), true
	case s.Action == Suspend && s.suspensionBlocksReady():
		return InvalidMode(s.Kind, s.Source), true
	default:
		return Problem{}, false
	}
}

// InvalidMode is the problem of a source whose propagate annotation is neither create nor update.
func InvalidMode(kind schema.GroupKind, source *Object) Problem {
	return Problem{Reason: ReasonInvalidMode, Message: fmt.Sprintf(
		"%s %s in %s has %s: %.40q, so its copies stay as they are and none is made; "+
			"set it to %s or %s, or remove the annotation to delete them",
		kind.Kind, source.Name, source.Namespace, v2.AnnotationPropagate, source.Annotations[v2.AnnotationPropagate],
		v2.PropagateUpdate, v2.PropagateCreate)}
}

func refusedSelector(kind schema.GroupKind, source *Object, refusal error) Problem {
	message := RefusedSelector(kind, source.Namespace, source.Name, refusal).Error()
	return Problem{Reason: ReasonSelector, Message: message}
}

// RefusedSelector puts the name of a source before the reason why its selector is refused.
func RefusedSelector(kind schema.GroupKind, namespace, name string, refusal error) error {
	return fmt.Errorf("the selector of %s %s in %s is refused: %w", kind.Kind, name, namespace, refusal)
}

// SourceProblem returns what is wrong with one of a namespace's own sources, for its author to read.
// An empty mode is no problem: charts write that for "off".
func (r *Rules) SourceProblem(namespaces Hierarchy, kind schema.GroupKind, source *Object) (_ Problem, found bool) {
	if source.InvalidMode {
		return InvalidMode(kind, source), source.Annotations[v2.AnnotationPropagate] != ""
	}
	if source.selector == nil || source.From != "" {
		return Problem{}, false
	}
	err := r.refusal(kind, source.selector)
	if err == nil {
		err = CheckNames(namespaces, source.Namespace, r.namesIn(kind, source.selector))
	}
	if err != nil {
		return refusedSelector(kind, source, err), true
	}
	return Problem{}, false
}

// IsMarked reports whether an object asks to be propagated, and is no copy.
func IsMarked(obj metav1.Object) bool {
	annotations := obj.GetAnnotations()
	return annotations[v2.AnnotationPropagate] != "" && annotations[v2.AnnotationFrom] == ""
}

// NotWatched says why a marked object is copied nowhere.
func NotWatched(kind schema.GroupKind, name string) string {
	return fmt.Sprintf("%s %s has %s, but is copied nowhere: %s is not in watches in the operator's config",
		kind.Kind, name, v2.AnnotationPropagate, kind)
}

// Stalls reports whether p needs a user's action.
func (p Problem) Stalls() bool { return p.Reason != ReasonProgressing }

// Status returns the status of sub, given the problems of its namespace: one condition, or none when all is well.
func Status(sub *v2.SubNamespace, problems []Problem, now metav1.Time) v2.SubNamespaceStatus {
	status := v2.SubNamespaceStatus{ObservedGeneration: sub.Generation, State: v2.StateReady}
	if len(problems) == 0 {
		return status
	}
	status.State = v2.StateReconciling
	problems = slices.Clone(problems)
	if slices.ContainsFunc(problems, Problem.Stalls) {
		status.State = v2.StateStalled
		problems = slices.DeleteFunc(problems, func(p Problem) bool { return !p.Stalls() })
	}
	slices.SortFunc(problems, func(a, b Problem) int { return cmp.Compare(a.Message, b.Message) })
	messages := make([]string, len(problems))
	for i, problem := range problems {
		messages[i] = shorten.Message(problem.Message)
	}
	condition := metav1.Condition{
		Type: string(status.State), Status: metav1.ConditionTrue, ObservedGeneration: sub.Generation,
		Reason: problems[0].Reason, Message: shorten.Join(messages, "; "), LastTransitionTime: now,
	}
	for _, previous := range sub.Status.Conditions {
		if previous.Type == condition.Type && previous.Reason != ReasonPending {
			condition.LastTransitionTime = previous.LastTransitionTime
		}
	}
	status.Conditions = []metav1.Condition{condition}
	return status
}

// StateOf computes the state of sub as kstatus does, and says why it is not ready.
func StateOf(sub *v2.SubNamespace) (state v2.State, reason, message string) {
	if sub.Status.ObservedGeneration != sub.Generation {
		return v2.StateReconciling, ReasonPending, "waiting for the operator"
	}
	for _, condition := range sub.Status.Conditions {
		if condition.Status == metav1.ConditionTrue {
			return v2.State(condition.Type), condition.Reason, condition.Message
		}
	}
	return v2.StateReady, "", ""
}
