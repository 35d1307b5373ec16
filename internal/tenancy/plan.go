package tenancy

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
)

// Objects is a view of the objects of one kind.
type Objects interface {
	// Object returns nil when there is none of that name.
	Object(namespace, name string) *Object
	// Propagating returns the sources and copies in a namespace.
	Propagating(namespace string) []*Object
}

// Action is what is to be done about one name in one namespace.
type Action string

// The actions.
const (
	// Leave is for the namespace's own object, which includes a copy made in create mode.
	Leave Action = "leave"
	// UpToDate is for a copy that matches its source.
	UpToDate Action = "up to date"
	Create   Action = "create"
	Update   Action = "update"
	Delete   Action = "delete"
	// Conflict is for the namespace's own object, where a source has the same name.
	Conflict Action = "conflict"
	// Unportable is for a source that has no meaning in another namespace: a ServiceAccount's token.
	Unportable Action = "unportable"
	// Suspend is for a copy, present or missing, whose source has an invalid mode. It stays as it is.
	Suspend Action = "suspend"
)

// Slot is one name of one kind in one namespace, with the source that is propagated to it.
type Slot struct {
	Kind            schema.GroupKind
	Namespace, Name string
	// Upstream is the namespace directly above, if any.
	Upstream string
	// Source is the original, however far above; nil when nothing is propagated.
	Source *Object
}

// Step is the action for a slot, given the object that is in it, which may be nil.
type Step struct {
	Slot
	Live   *Object
	Action Action
}

// Plan returns, in order of name, a step for each object of one kind that is a source or a copy
// in the last namespace of lineage, or is propagated to it.
//
// Copies are made from the original, not from the copy directly above. So a copy that is deleted or edited
// half-way down changes nothing below it, and a deep tree converges in one reconcile of each namespace.
func (r *Rules) Plan(kind schema.GroupKind, lineage []*Namespace, objects Objects) []Step {
	var steps []Step
	for _, ns := range lineage {
		sources := map[string]*Object{}
		for _, step := range steps {
			if source := step.sourceForChildren(); source != nil {
				sources[step.Name] = source
			}
		}
		steps = steps[:0]
		decide := func(name string, live *Object) {
			slot := Slot{Kind: kind, Namespace: ns.Name, Name: name, Upstream: ns.Upstream(), Source: sources[name]}
			steps = append(steps, r.Decide(slot, live))
		}
		for name := range sources {
			decide(name, objects.Object(ns.Name, name))
		}
		for _, live := range objects.Propagating(ns.Name) {
			if sources[live.Name] == nil {
				decide(live.Name, live)
			}
		}
	}
	slices.SortFunc(steps, func(a, b Step) int { return cmp.Compare(a.Name, b.Name) })
	return steps
}

// ChangesContent reports whether an update changes more than labels and annotations.
func (s Step) ChangesContent() bool { return s.Live.digest != s.Source.digest }

// suspensionBlocksReady reports whether a suspended step keeps its namespace from being ready: a copy has
// stopped being synced, or a restriction is missing. Any other source may never have been meant to propagate.
func (s Step) suspensionBlocksReady() bool {
	return s.Live != nil || StageOf(s.Kind) == StageRestrictions && s.Source.Annotations[v2.AnnotationPropagate] != ""
}

// sourceForChildren returns what the namespaces below get under this name once the step is taken, or nil.
func (s Step) sourceForChildren() *Object {
	switch s.Action {
	case Create, Update, UpToDate, Suspend:
		return s.Source
	case Leave, Conflict:
		if s.Live != nil && s.Live.isSource() {
			return s.Live
		}
	case Delete, Unportable:
	}
	return nil
}

// Decide returns the step for a slot that contains live, which may be nil.
func (r *Rules) Decide(slot Slot, live *Object) Step {
	return Step{Slot: slot, Live: live, Action: r.action(slot, live)}
}

func (r *Rules) action(slot Slot, live *Object) Action {
	source := slot.Source
	switch {
	case source == nil && live != nil && live.Synced:
		return Delete
	case source == nil:
		return Leave
	case source.InvalidMode && (live == nil || live.Synced):
		return Suspend
	case source.InvalidMode:
		return Leave
	case source.token:
		return Unportable
	case live == nil:
		return Create
	case live.syncedByManagedFields && source.Mode == v2.PropagateUpdate && live.digest == source.digest &&
		r.copyMetadata(slot).SatisfiedBy(live.Metadata, live.written):
		return UpToDate
	case live.Synced || slot.replaces(live):
		return Update
	case source.Mode == v2.PropagateCreate:
		return Leave
	default:
		return Conflict
	}
}

// replaces reports whether the source takes the place of an object that is not synced with it.
func (s Slot) replaces(live *Object) bool {
	forced := live.placeholder || s.Source.Annotations[v2.AnnotationOnConflict] == v2.OnConflictOverwrite
	if s.Source.Mode == v2.PropagateCreate {
		return forced && live.From == ""
	}
	// A copy that was made in create mode, or restored from a backup, is synced from here on.
	// The from annotation alone is not enough evidence where that would lose content.
	adopted := live.From == s.Upstream && (live.Labels[labelCreatedBy] == createdBy || live.digest == s.Source.digest)
	return forced || IsPolicy(s.Kind) || adopted
}
