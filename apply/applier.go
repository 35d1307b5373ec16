// Package apply makes a cluster match a set of manifests, and says beforehand what that takes.
//
// An [Applier] checks all input before its first write, orders objects so that one run installs
// anything, and asks the server nothing about an object that it can prove unchanged. It keeps no
// local state: a run that is cut short is finished by the next. Results are data, and hold no
// value of a Secret.
package apply

import (
	"cmp"
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

// Options say how to apply. The zero value applies server-side, as "pando", and prunes nothing.
type Options struct {
	// Namespace is for objects that name none, and holds the ApplySet's parent. Default "default".
	Namespace string
	// EnforceNamespace refuses objects that name another namespace.
	EnforceNamespace bool
	// FieldManager is the owner that the server records for applied fields. Default "pando".
	FieldManager string
	// ForceConflicts takes the fields that the manifest sets from their owners,
	// and an ApplySet from the tool that made it.
	ForceConflicts bool
	// TakeOver succeeds the tools and the manual edits that wrote an object before: their fields go unless
	// the manifest sets them. Those of controllers stay. It takes an ApplySet from another tool too.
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
	// OnProgress, if set, hears how far a run has come. Calls do not overlap and must not block.
	OnProgress func(Progress)
	// Remedy, if set, says what the user can do about a problem with an object. Its answer, unless empty, is
	// appended to the error, note, warning or leftover. Calls may overlap.
	Remedy func(Reason, ObjectID) string
}

func (o Options) validate() error {
	switch {
	case o.Prune && o.ApplySet == "":
		return errors.New("pruning needs an ApplySet: only members of a set are pruned")
	case o.Timeout < 0:
		return errors.New("the timeout cannot be negative")
	}
	return validateMaxPrune(o.MaxPrune)
}

// An Applier changes one cluster. It is safe for concurrent use.
//
// Its methods return a nil Result when they refuse the input, with every fault in the error.
// Otherwise the Result says what happened to each object, also when the error is not nil.
type Applier struct {
	client *kube.Client
	opts   Options
}

// New returns an Applier that works through client.
func New(client *kube.Client, opts Options) *Applier {
	opts.Namespace = cmp.Or(opts.Namespace, metav1.NamespaceDefault)
	opts.FieldManager = cmp.Or(opts.FieldManager, defaultManager)
	opts.Cascade = cmp.Or(opts.Cascade, metav1.DeletePropagationBackground)
	opts.Timeout = cmp.Or(opts.Timeout, 5*time.Minute)
	return &Applier{client: client, opts: opts}
}

// Apply makes the cluster match objects, which it does not modify.
// An object that fails stops only those that depend on it, and all pruning.
func (a *Applier) Apply(ctx context.Context, objects []manifest.Object) (*Result, error) {
	return a.newRun(modeWrite).apply(ctx, objects)
}

// Plan says what Apply would do, having tried each change as a dry run on the server.
func (a *Applier) Plan(ctx context.Context, objects []manifest.Object) (*Result, error) {
	return a.newRun(modeDryRun).apply(ctx, objects)
}

// Estimate is Plan for those who may only read: every change that it reports is Unverified.
func (a *Applier) Estimate(ctx context.Context, objects []manifest.Object) (*Result, error) {
	return a.newRun(modeRead).apply(ctx, objects)
}

// Delete removes objects from the cluster, in the reverse of the order that installs them.
// With Options.ApplySet, objects must be empty: it prunes every member and then removes the set.
func (a *Applier) Delete(ctx context.Context, objects []manifest.Object) (*Result, error) {
	return a.newRun(modeWrite).delete(ctx, objects)
}

// PlanDelete says what Delete would do.
func (a *Applier) PlanDelete(ctx context.Context, objects []manifest.Object) (*Result, error) {
	return a.newRun(modeDryRun).delete(ctx, objects)
}
