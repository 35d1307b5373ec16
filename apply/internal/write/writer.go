// Package write creates, updates or recreates one object or, in a plan, tries that as a dry run.
package write

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/pando-k8s/pando/apply/internal/applyset"
	"github.com/pando-k8s/pando/apply/internal/compare"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/plan"
	"github.com/pando-k8s/pando/apply/internal/quota"
	"github.com/pando-k8s/pando/apply/internal/retry"
	"github.com/pando-k8s/pando/apply/internal/send"
	"github.com/pando-k8s/pando/apply/internal/servererr"
	"github.com/pando-k8s/pando/kube"
)

// Writer applies single items.
type Writer struct {
	*plan.Env
	input    *plan.Input
	set      *applyset.Set // nil without Options.ApplySet
	sender   send.Sender
	comparer *compare.Comparer
	quotas   *quota.Ledger
}

// New returns the writer of a run. set may be nil.
func New(e *plan.Env, in *plan.Input, set *applyset.Set, comparer *compare.Comparer, quotas *quota.Ledger) *Writer {
	return &Writer{Env: e, input: in, set: set, sender: send.New(e), comparer: comparer, quotas: quotas}
}

// Apply decides one item's outcome, or returns why it could not.
func (w *Writer) Apply(ctx context.Context, it *plan.Item) error {
	if it.ResolveLate {
		if done, err := w.resolveLate(ctx, it); done || err != nil {
			return err
		}
	}
	err := w.WhileServerLags(ctx, it, func() error {
		for range retry.Attempts {
			if err := w.applyOnce(ctx, it); !servererr.IsStale(err) {
				return err
			}
			it.Presence = plan.Unread
		}
		return servererr.ErrStale
	})
	if err != nil {
		return w.sender.Explain(err, it)
	}
	if it.UnverifiedReason != "" && it.Written() && !it.Change.Unverified {
		it.Change.Unverified, it.Change.Note = true, it.UnverifiedReason
	}
	it.Live = nil
	return nil
}

func (w *Writer) applyOnce(ctx context.Context, it *plan.Item) error {
	if it.Presence == plan.Unread {
		live, err := w.Reader.Get(ctx, it.Ref())
		if err != nil {
			return err
		}
		if it.Presence, it.Live = plan.Present, live; live == nil {
			it.Presence = plan.Missing
		}
	}
	if it.Presence == plan.Missing {
		return w.create(ctx, it)
	}
	if err := w.set.CheckMembership(ctx, it.Live); err != nil {
		return err
	}
	if it.Live.GetDeletionTimestamp() != nil {
		return w.createOnceGone(ctx, it)
	}
	return w.update(ctx, it)
}

// ApplyAgain applies an item again after its blockers were deleted or, in a plan, will be.
func (w *Writer) ApplyAgain(ctx context.Context, it *plan.Item, why string) error {
	if w.Mode == plan.ModeWrite {
		it.Presence = plan.Unread
		it.Reset()
		return w.whileQuotaLags(ctx, func() error { return w.Apply(ctx, it) })
	}
	if it.Change.Action == plan.Fail {
		if it.Change.Err = nil; it.Live == nil {
			it.PlanCreate(why)
			return nil
		}
		m, err := w.comparer.MergerFor(ctx, it, it.Live)
		if err != nil {
			return err
		}
		it.Change.Action, it.Change.Fields = plan.Update, m.EstimateDiff()
	}
	it.Change.Unverified, it.Change.Note = true, why
	return nil
}

// resolveLate looks up a kind that an APIService of the input serves. It reports whether the item has its outcome.
func (w *Writer) resolveLate(ctx context.Context, it *plan.Item) (decided bool, err error) {
	if w.Mode != plan.ModeWrite {
		it.PlanCreate("its API is not available yet")
		return true, nil
	}
	var unknown *kube.UnknownError
	var unavailable *kube.UnavailableError
	// Discovery lags behind an APIService's status. Its last error says more than the timeout does.
	interval, limit := 250*time.Millisecond, min(retry.MaxServerLag, w.Opts.Timeout)
	_ = wait.PollUntilContextTimeout(ctx, interval, limit, true, func(context.Context) (bool, error) {
		it.Resource, err = w.Client.ResolveKind(ctx, it.Desired.GroupVersionKind())
		return !errors.As(err, &unknown) && !errors.As(err, &unavailable), nil
	})
	if err == nil {
		err = it.SetNamespace(&w.Opts)
		it.Key, it.Change.Object = meta.KeyOf(it.Desired), meta.IDOf(it.Desired)
	}
	return false, err
}

// WhileServerLags repeats do while it fails only because the server has not caught up with this run.
func (w *Writer) WhileServerLags(ctx context.Context, it *plan.Item, do func() error) error {
	lags := func(err error) bool { return w.Mode == plan.ModeWrite && w.input.IsServerLag(it, err) }
	return retry.While(ctx, w.Opts.Timeout, lags, do)
}

// whileQuotaLags repeats do while a quota may still count an object that was just deleted.
func (w *Writer) whileQuotaLags(ctx context.Context, do func() error) error {
	return retry.While(ctx, w.Opts.Timeout, servererr.ExceedsQuota, do)
}

// whyUncheckable says, in a plan, which pending change of the same input has made a dry run fail, or returns "".
func (w *Writer) whyUncheckable(it *plan.Item, err error) string {
	if w.Mode == plan.ModeWrite {
		return ""
	}
	for _, dependency := range it.Dependencies {
		if dependency.Written() && plan.MayBeCausedBy(err, it, dependency) {
			return fmt.Sprintf("%s changes first", dependency.Change.Object)
		}
	}
	if setting := w.input.MissingSetting(it, err); setting != nil {
		return fmt.Sprintf("%s does not exist yet", setting.Change.Object)
	}
	if servererr.ViolatesLimits(err) {
		policy := cmp.Or(w.quotas.ChangedBefore(it, meta.KindQuota), w.quotas.ChangedBefore(it, meta.KindLimitRange))
		if policy != nil {
			return fmt.Sprintf("%s changes first", policy.Change.Object)
		}
	}
	return ""
}
