// Package send sends single writes to the server with the run's options, and rewords the errors that come back.
package send

import (
	"context"
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pando-k8s/pando/apply/internal/merge"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/plan"
	"github.com/pando-k8s/pando/apply/internal/secrets"
	"github.com/pando-k8s/pando/apply/internal/servererr"
	"github.com/pando-k8s/pando/kube"
)

// Sender sends the writes of a run.
type Sender struct{ *plan.Env }

// New returns the sender of a run.
func New(e *plan.Env) Sender { return Sender{e} }

// WriteOptions are for a write of the item. The server's warnings go into the result.
func (s Sender) WriteOptions(it *plan.Item, dryRun bool) kube.WriteOptions {
	warn := func(message string) {
		redacted := secrets.Redactor(it.Desired, it.Live).Text(message)
		s.Report.Warn(it.Source.Position, "%s: %s", it.Change.Object, redacted)
	}
	return kube.WriteOptions{DryRun: dryRun, FieldManager: s.Opts.FieldManager, Strict: true, OnWarning: warn}
}

// QuietOptions are for a dry run that the user did not ask for, and whose warnings are dropped.
func (s Sender) QuietOptions(it *plan.Item) kube.WriteOptions {
	opts := s.WriteOptions(it, true)
	opts.OnWarning = func(string) {}
	return opts
}

// RewriteOptions are for a rewrite, which has a field manager of its own.
func (s Sender) RewriteOptions(it *plan.Item, dryRun bool) kube.WriteOptions {
	opts := s.WriteOptions(it, dryRun)
	opts.FieldManager = merge.RewriteManager
	return opts
}

// DeleteOptions are for deleting exactly the object that was read.
func (s Sender) DeleteOptions(live *meta.Object) kube.DeleteOptions {
	return kube.DeleteOptions{DryRun: s.Mode != plan.ModeWrite, Propagation: s.Opts.Cascade, UID: live.GetUID()}
}

// Create creates an object.
func (s Sender) Create(
	ctx context.Context, it *plan.Item, body *meta.Object, opts kube.WriteOptions,
) (*meta.Object, error) {
	created, err := s.Client.Create(ctx, it.Ref(), body, opts)
	if servererr.MayHaveArrived(ctx, err) {
		return nil, servererr.ErrStale // a create is not idempotent, so the object must be read again first
	}
	return created, err
}

// MergePatch sets the fields that edit has, and leaves the others.
func (s Sender) MergePatch(
	ctx context.Context, ref kube.Ref, edit *meta.Object, opts kube.WriteOptions,
) (*meta.Object, error) {
	patch, err := json.Marshal(edit.Object)
	if err != nil {
		return nil, fmt.Errorf("encode the patch: %w", err)
	}
	return s.Client.Patch(ctx, ref, types.MergePatchType, patch, opts)
}

// Apply sends a server-side apply.
func (s Sender) Apply(
	ctx context.Context, it *plan.Item, body *meta.Object, opts kube.WriteOptions,
) (*meta.Object, error) {
	return s.Client.Apply(ctx, it.Ref(), body, opts)
}
