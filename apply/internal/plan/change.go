package plan

import (
	"context"
	"fmt"

	"github.com/pando-k8s/pando/apply/internal/diff"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/secrets"
	"github.com/pando-k8s/pando/apply/internal/servererr"
	"github.com/pando-k8s/pando/apply/internal/wait"
	"github.com/pando-k8s/pando/manifest"
)

// Action is what happens to one object.
type Action string

// The actions, as documented in package apply.
const (
	Unchanged Action = "unchanged"
	Create    Action = "create"
	Update    Action = "update"
	Recreate  Action = "recreate"
	Claim     Action = "claim"
	Differs   Action = "differs"
	Delete    Action = "delete"
	Keep      Action = "keep"
	Absent    Action = "absent"
	Fail      Action = "fail"
	Skip      Action = "skip"
)

// Change is the outcome for one object, and becomes an apply.Change.
type Change struct {
	Object     meta.ID
	Source     manifest.Position
	Action     Action
	Fields     []diff.FieldChange
	Leftovers  []Leftover
	Unverified bool
	Note       string
	Err        error

	// Pending is what a wait has to watch, if anything.
	Pending *wait.Target
}

// Describe adds the object's name and position to an error.
func (c *Change) Describe(err error) error {
	if c.Source.File == "" {
		return fmt.Errorf("%s: %w", c.Object, err)
	}
	return fmt.Errorf("%s: %s: %w", c.Source, c.Object, err)
}

// Leftover is a field that a fresh install would not have.
type Leftover struct{ Path, Reason string }

// NoDryRun is the note on a change that was estimated without a dry run.
const NoDryRun = "the server was not asked"

// LeavesSet reports whether the outcome for a prune candidate takes it out of the set.
func LeavesSet(c *Change) bool { return c.Action == Delete || c.Action == Absent || c.Action == Update }

// ChangesOf returns the outcomes of items. An item that has none is skipped.
func ChangesOf(items []*Item) []*Change {
	changes := make([]*Change, len(items))
	for i, it := range items {
		if !it.IsDecided() {
			it.Skip("the run ended first")
		}
		changes[i] = &it.Change
	}
	return changes
}

// IsDecided reports whether the run has decided what happens to the item.
func (it *Item) IsDecided() bool { return it.Change.Action != "" }

// Failed reports whether the item has failed or was skipped.
func (it *Item) Failed() bool { return it.Change.Action == Fail || it.Change.Action == Skip }

// Written reports whether the run changes the item's object, or plans to.
func (it *Item) Written() bool {
	return it.Change.Action == Create || it.Change.Action == Update || it.Change.Action == Recreate
}

// WillBeDeleted reports whether a prune candidate is still going to be deleted.
func (it *Item) WillBeDeleted() bool { return !it.IsDecided() && it.Live.GetDeletionTimestamp() == nil }

// HasLeftSet reports whether a prune candidate was deleted, or released from the set.
func (it *Item) HasLeftSet() bool { return LeavesSet(&it.Change) }

// SetOutcome records the item's outcome, given the resulting object.
func (it *Item) SetOutcome(action Action, now *meta.Object) {
	it.Change.Action = action
	it.NoteOwners(now)
	it.Change.Pending = wait.ForReady(it.Resource, now)
}

// PlanCreate records that the item is to be created. why is the reason the server has not checked that, if any.
func (it *Item) PlanCreate(why string) {
	it.Change.Action, it.Change.Unverified, it.Change.Note = Create, why != "", why
	it.Change.Fields = diff.Objects(nil, it.Desired, it.Desired)
}

// Keep records why a prune candidate is not deleted.
func (it *Item) Keep(why string) { it.Change.Action, it.Change.Note = Keep, why }

// Skip records why the item is not tried.
func (it *Item) Skip(why string) { it.Change.Action, it.Change.Note = Skip, why }

// Fail records the item's error, with the values of Secrets hidden.
func (it *Item) Fail(err error) {
	it.Change.Action, it.Change.Err = Fail, secrets.RedactError(err, it.Desired, it.Live)
}

// RecordError records an error as the item's own failure, unless it ends the whole run.
func (it *Item) RecordError(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if servererr.IsFatal(ctx, err) {
		it.Change.Action = ""
		return err
	}
	it.Fail(err)
	return nil
}

// Reset discards the item's outcome, so that it is decided again.
func (it *Item) Reset() { it.Change = Change{Object: it.Change.Object, Source: it.Change.Source} }

// SetLeftovers adds the leftovers to an item's outcome. An object that has any is never called unchanged.
func (it *Item) SetLeftovers(leftovers []Leftover) {
	if it.Change.Leftovers = leftovers; len(leftovers) == 0 {
		return
	}
	if it.Change.Action == Unchanged {
		it.Change.Action = Differs
	}
	if it.Change.Note == "" {
		it.Change.Note = leftoverNote(leftovers)
	}
}

// leftoverNote sums up an object's leftovers.
func leftoverNote(leftovers []Leftover) string {
	switch len(leftovers) {
	case 0:
		return ""
	case 1:
		return "1 field stays that a fresh install would not have"
	}
	return fmt.Sprintf("%d fields stay that a fresh install would not have", len(leftovers))
}

// Approve asks the caller about a write that is about to be made. A preview asks nothing.
func (e *Env) Approve(ctx context.Context, change Change, action Action) error {
	if e.Mode != ModeWrite || e.Opts.Approve == nil {
		return nil
	}
	change.Action = action
	return e.Opts.Approve(ctx, &change)
}
