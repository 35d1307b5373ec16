package apply

import (
	"slices"

	"github.com/pando-k8s/pando/apply/internal/diff"
	"github.com/pando-k8s/pando/apply/internal/engine"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/plan"
	"github.com/pando-k8s/pando/apply/internal/wait"
	"github.com/pando-k8s/pando/manifest"
)

// Result is what a run did or, for a plan, would do.
type Result struct {
	// Changes has an entry for each object of the input, in its order, and then the pruned ones.
	Changes  []Change
	Warnings []manifest.Warning
}

// Changed reports whether any object's content or existence changes.
func (r *Result) Changed() bool {
	return slices.ContainsFunc(r.Changes, func(c Change) bool {
		return c.Action == Create || c.Action == Update || c.Action == Recreate || c.Action == Delete
	})
}

// newResult converts what the engine returns.
func newResult(from *engine.Result, err error) (*Result, error) {
	if from == nil {
		return nil, err
	}
	result := &Result{Changes: make([]Change, len(from.Changes)), Warnings: from.Warnings}
	for i, c := range from.Changes {
		result.Changes[i] = newChange(c)
	}
	return result, err
}

func newChange(c *plan.Change) Change {
	return Change{
		Object: ObjectID(c.Object), Source: c.Source, Action: Action(c.Action),
		Fields:     convert(c.Fields, func(f diff.FieldChange) FieldChange { return FieldChange(f) }),
		Leftovers:  convert(c.Leftovers, func(l plan.Leftover) Leftover { return Leftover(l) }),
		Unverified: c.Unverified, Note: c.Note, Err: c.Err, pending: c.Pending,
	}
}

func convert[From, To any](list []From, element func(From) To) []To {
	converted := slices.Grow([]To(nil), len(list))
	for _, from := range list {
		converted = append(converted, element(from))
	}
	return converted
}

// Action is what happens to one object.
type Action string

// The actions. Later releases may add more.
const (
	Unchanged Action = "unchanged" // it matches; nothing is written
	Create    Action = "create"
	Update    Action = "update"
	Recreate  Action = "recreate" // deleted, then created
	Claim     Action = "claim"    // only the record of who owns it is written
	Differs   Action = "differs"  // nothing is written, but it has Leftovers
	Delete    Action = "delete"   // pruned, or deleted by name
	Keep      Action = "keep"     // not pruned, for the reason in Note
	Absent    Action = "absent"   // to be deleted, but gone or going already
	Fail      Action = "fail"     // see Err
	Skip      Action = "skip"     // not tried, for the reason in Note
)

// Change is what happens to one object.
type Change struct {
	Object ObjectID
	// Source is where the input declares the object. A pruned object has none.
	Source manifest.Position
	Action Action
	// Fields lists what differs. Apply leaves it empty for Create.
	Fields []FieldChange
	// Leftovers lists where the object, once applied, still differs from a fresh install.
	Leftovers []Leftover
	// Unverified marks a planned change that the server could not check, for the reason in Note.
	Unverified bool
	Note       string
	Err        error

	pending *wait.Target // what Wait has to see, if anything
}

// ObjectID names an object.
type ObjectID struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

// String reads like "Deployment shop/web". A name that would break the line is quoted.
func (id ObjectID) String() string { return meta.ID(id).String() }

// FieldChange is one difference. Old is nil for an added field, and New for a removed one.
type FieldChange struct {
	// Path reads like spec.containers[name=web].image.
	Path string `json:"path"`
	Old  any    `json:"old,omitempty"`
	New  any    `json:"new,omitempty"`
}

// Leftover is a field that the manifest does not set and that keeps a value from an earlier tool, edit or version.
type Leftover struct {
	Path string `json:"path"`
	// Reason names its owners, or says why else it stays.
	Reason string `json:"reason"`
}

// Progress is how far one stage of a run has come.
type Progress struct {
	// Stage is "checking", "applying", "deleting" or "waiting".
	Stage       string
	Done, Total int
	// Object and Reason, in the waiting stage, say what one object is waiting for.
	// Reason is empty once that object is done.
	Object ObjectID
	Reason string
}
