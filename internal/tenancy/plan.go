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
	// Suspend is for a copy, present or missing, whose source has an invalid mode or a refused selector.
	// It stays as it is.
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
	// Refusal says why the source's selector cannot decide whether this namespace gets it.
	Refusal error
}

// Step is the action for a slot, given the object that is in it, which may be nil.
type Step struct {
	Slot
	Live   *Object
	Action Action
}

// Plan returns, in order of name, a step for each object of one kind that is a source or a copy
// in the last namespace of lineage, or is propagated to it. Selectors go by the labels in lineage,
// which should be what Resolve returns; the tree labels follow from lineage itself.
//
// Copies are made from the original, not from the copy directly above. So a copy that is deleted or edited
// half-way down changes nothing below it, and a deep tree converges in one reconcile of each namespace.
func (r *Rules) Plan(kind schema.GroupKind, lineage []*Namespace, objects Objects) []Step {
	var steps []Step
	offers := map[string][]offer{} // by name, from the highest down
	for level, ns := range lineage {
		here, byDefault := lineage[:level+1], r.propagatesByDefaultIn(lineage[:level+1])
		isSource := func(o *Object) bool { return o != nil && o.isSource() && (byDefault || !o.implicit) }
		for _, live := range objects.Propagating(ns.Name) {
			if _, offered := offers[live.Name]; !offered && (live.Synced || isSource(live)) {
				offers[live.Name] = nil
			}
		}
		steps = steps[:0]
		for name, offered := range offers {
			slot := Slot{Kind: kind, Namespace: ns.Name, Name: name, Upstream: ns.Upstream()}
			taken := r.choose(&slot, offered, here)
			step := r.Decide(slot, objects.Object(ns.Name, name))
			if step.Source != nil || isSource(step.Live) || step.Action == Delete {
				steps = append(steps, step)
			}
			offers[name] = step.offersBelow(offered, taken, level, isSource(step.Live))
		}
	}
	slices.SortFunc(steps, func(a, b Step) int { return cmp.Compare(a.Name, b.Name) })
	return steps
}

// offer is a source on its way down a lineage.
type offer struct {
	source *Object
	// selector, which may be nil, was written at this level of the lineage.
	selector *selector
	level    int
}

// choose fills slot from the highest offer that does not pass over the last namespace of lineage,
// and returns the index of that offer, or the number of offers if there is none.
func (r *Rules) choose(slot *Slot, offers []offer, lineage []*Namespace) int {
	for i, o := range offers {
		if selected, refusal := r.selects(slot.Kind, o.selector, lineage, o.level); selected || refusal != nil {
			slot.Source, slot.Refusal = o.source, refusal
			return i
		}
	}
	return len(offers)
}

// offersBelow returns what the namespaces below are offered under this name once the step is taken.
// The offers before taken have passed over this namespace, so nothing in it can stop them.
func (s Step) offersBelow(offers []offer, taken, level int, liveIsSource bool) []offer {
	switch {
	case s.Refusal != nil, s.Action != Leave && s.Action != Conflict && s.Action != Unportable:
		return offers
	case !liveIsSource || s.Action == Unportable:
		return offers[:taken]
	}
	own := offer{source: s.Live, selector: s.Live.selector, level: level}
	if s.Source != nil && s.Action == Leave && s.Live.From != "" && offers[taken].selector != nil {
		// A copy in create mode does not follow its source, but it goes only where the source would.
		own.selector, own.level = offers[taken].selector, offers[taken].level
	}
	return append(offers[:taken], own)
}

// ChangesContent reports whether an update changes more than labels and annotations.
func (s Step) ChangesContent() bool { return s.Live.digest != s.Source.digest }

// suspensionBlocksReady reports whether a suspended step keeps its namespace from being ready: a copy has
// stopped being synced, or a restriction is missing. Any other source may never have been meant to propagate.
func (s Step) suspensionBlocksReady() bool {
	if s.Refusal != nil {
		return s.Live != nil || s.Kind != kindSecret && s.Kind != kindConfigMap // any other kind may be policy
	}
	return s.Live != nil || StageOf(s.Kind) == StageRestrictions && s.Source.Annotations[v2.AnnotationPropagate] != ""
}

// Decide returns the step for a slot that contains live, which may be nil.
func (r *Rules) Decide(slot Slot, live *Object) Step {
	return Step{Slot: slot, Live: live, Action: r.action(slot, live)}
}

func (r *Rules) action(slot Slot, live *Object) Action {
	source := slot.Source
	suspended := source != nil && source.InvalidMode || slot.Refusal != nil
	switch {
	case source == nil && live != nil && live.Synced:
		return Delete
	case source == nil:
		return Leave
	case suspended && (live == nil || live.Synced):
		return Suspend
	case suspended:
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
	forced := live.placeholder || live.HNCCopy ||
		s.Source.Annotations[v2.AnnotationOnConflict] == v2.OnConflictOverwrite
	if s.Source.Mode == v2.PropagateCreate {
		return forced && live.From == ""
	}
	// A copy that was made in create mode, or restored from a backup, is synced from here on.
	// The from annotation alone is not enough evidence where that would lose content.
	adopted := live.From == s.Upstream && (live.Labels[labelCreatedBy] == createdBy || live.digest == s.Source.digest)
	return forced || IsPolicy(s.Kind) || adopted
}
