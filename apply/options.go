package apply

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/plan"
)

// Options say how to apply. The zero value applies server-side, as "pando", and prunes nothing.
type Options struct {
	// Namespace is for objects that name none, and for the ApplySet's parent. Default "default".
	Namespace string
	// EnforceNamespace refuses objects that name another namespace.
	EnforceNamespace bool
	// FieldManager is the owner that the server records for applied fields. Default "pando".
	FieldManager string
	// ForceConflicts takes the fields that the manifest sets from their owners,
	// and an ApplySet from the tool that made it.
	ForceConflicts bool
	// TakeOver replaces the tools and the manual edits that wrote an object before: their fields are removed
	// unless the manifest sets them. Those of controllers stay. It takes an ApplySet from another tool too.
	TakeOver bool
	// Recreate deletes and creates an object whose change cannot be made in place,
	// unless that would destroy data or other objects.
	Recreate bool
	// FullCheck asks the server about every object, which shows changed defaults and admission too.
	FullCheck bool
	// ClientSide merges three ways with kubectl's last-applied annotation instead of server-side.
	ClientSide bool

	// ApplySet names the set that the objects belong to: NAME, secret/NAME or configmap/NAME.
	ApplySet string
	// Prune deletes members of the set that are no longer in the input.
	Prune bool
	// AllowEmpty lets an input with no objects, or with all of them in another namespace, prune the whole set.
	AllowEmpty bool
	// MaxPrune, if set, refuses a run that would prune more than this number, or percentage, of the set's members.
	MaxPrune *intstr.IntOrString
	// PruneData lets pruning delete volumes, their claims and SubNamespaces.
	PruneData bool
	// Cascade says what becomes of a deleted object's dependents. Default background.
	Cascade metav1.DeletionPropagation

	// WaitForJobs makes a wait last until each Job has succeeded. Without it, a running Job is ready.
	WaitForJobs bool
	// Timeout bounds each wait. Default five minutes.
	Timeout time.Duration
	// OnProgress, if set, is told how far a run has come. Calls do not overlap and must not block.
	OnProgress func(Progress)
	// Remedy, if set, says what the user can do about a problem with an object. Its answer, unless empty, is
	// appended to the error, note, warning or leftover. Calls may overlap.
	Remedy func(Reason, ObjectID) string
	// Approve, if set, is asked just before each object is created, updated, recreated or deleted. Its error fails
	// that object, which is left as it is. A plan does not call it. Calls may overlap.
	Approve func(context.Context, Change) error
}

func (o Options) validate() error {
	switch {
	case o.Prune && o.ApplySet == "":
		return errors.New("pruning needs an ApplySet: only members of a set are pruned")
	case o.Timeout < 0:
		return errors.New("the timeout cannot be negative")
	case o.MaxPrune == nil:
		return nil
	}
	n, err := intstr.GetScaledValueFromIntOrPercent(o.MaxPrune, 100, false)
	if err != nil || n < 0 || (o.MaxPrune.Type == intstr.String && n > 100) {
		return fmt.Errorf("the prune limit must be a number or a percentage, such as 10 or 25%%, not %q", o.MaxPrune)
	}
	return nil
}

// internal converts the options for the engine.
func (o Options) internal() plan.Options {
	converted := plan.Options{
		Namespace: o.Namespace, EnforceNamespace: o.EnforceNamespace, FieldManager: o.FieldManager,
		ForceConflicts: o.ForceConflicts, TakeOver: o.TakeOver, Recreate: o.Recreate,
		FullCheck: o.FullCheck, ClientSide: o.ClientSide,
		ApplySet: o.ApplySet, Prune: o.Prune, AllowEmpty: o.AllowEmpty, MaxPrune: o.MaxPrune,
		PruneData: o.PruneData, Cascade: o.Cascade, WaitForJobs: o.WaitForJobs, Timeout: o.Timeout,
	}
	if o.OnProgress != nil {
		converted.OnProgress = func(p plan.Progress) {
			id := ObjectID(p.Object)
			o.OnProgress(Progress{Stage: p.Stage, Done: p.Done, Total: p.Total, Object: id, Reason: p.Reason})
		}
	}
	if o.Remedy != nil {
		converted.Remedy = func(reason plan.Reason, id meta.ID) string { return o.Remedy(Reason(reason), ObjectID(id)) }
	}
	if o.Approve != nil {
		converted.Approve = func(ctx context.Context, c *plan.Change) error { return o.Approve(ctx, newChange(c)) }
	}
	return converted
}
