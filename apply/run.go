package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

// parallelism is how many requests are under way at once: enough to hide a distant server's
// latency, and few enough to stay within one client's share under API Priority and Fairness.
const parallelism = 32

// mode is how far a run may go.
type mode int

const (
	modeWrite  mode = iota
	modeDryRun      // reads and dry runs
	modeRead        // reads alone
)

// run is the state of one call of an Applier.
type run struct {
	client  *kube.Client
	opts    Options
	mode    mode
	schemas *schemaStore

	items      []*item
	byKey      map[key]*item
	omitted    []omission
	set        *applySet // nil without Options.ApplySet
	quotas     *quotaLedger
	autoscaled func() map[key]bool

	mu       sync.Mutex // guards what follows, and calls of OnProgress
	warnings []manifest.Warning
	finished int
}

func (a *Applier) newRun(m mode) *run {
	return &run{client: a.client, opts: a.opts, mode: m, schemas: newSchemaStore(a.client), byKey: map[key]*item{}}
}

// apply is the whole workflow, for a plan as for the real thing.
func (r *run) apply(ctx context.Context, objects []manifest.Object) (*Result, error) {
	if err := r.opts.validate(); err != nil {
		return nil, err
	}
	inputErr := r.load(ctx, objects)
	r.quotas = newQuotaLedger(r.items)
	r.autoscaled = sync.OnceValue(func() map[key]bool { return scaleTargets(r.items) })
	if inputErr == nil && len(r.items) == 0 && r.opts.Prune && !r.opts.AllowEmpty {
		return nil, fmt.Errorf("the input holds no objects, so pruning would delete all of set %q%s",
			r.opts.ApplySet, r.opts.advice(ReasonEmptyInput, ObjectID{Name: r.opts.ApplySet}))
	}
	if err := r.openSet(ctx); err != nil {
		return nil, errors.Join(inputErr, err)
	}
	if err := r.observe(ctx); err != nil {
		return nil, errors.Join(inputErr, err)
	}
	if err := errors.Join(inputErr, r.checkFields(ctx)); err != nil {
		return nil, err
	}
	if err := r.checkPrune(ctx); err != nil {
		return nil, err
	}
	if err := r.recordSet(ctx); err != nil {
		return r.result(nil, err)
	}
	err := r.applyWaves(ctx)
	if err = cmp.Or(err, r.confirmRecord(ctx)); err != nil || !r.opts.Prune {
		return r.result(nil, err)
	}
	return r.result(r.prune(ctx))
}

func (r *run) applyWaves(ctx context.Context) error {
	for _, wave := range waves(r.items) {
		if err := r.applyWave(ctx, wave); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) applyWave(ctx context.Context, wave []*item) error {
	wave = slices.DeleteFunc(wave, (*item).settled)
	r.skipDependents(wave)
	if err := r.awaitQuotas(ctx, wave); err != nil {
		return err
	}
	stage := "checking"
	if r.mode == modeWrite {
		stage = "applying"
	}
	total := r.finished + countUnsettled(r.items)
	err := each(ctx, wave, func(ctx context.Context, it *item) error {
		if it.settled() {
			return nil
		}
		err := r.applyItem(ctx, it)
		r.advance(stage, total)
		return it.absorb(ctx, err)
	})
	if err == nil {
		err = r.makeRoom(ctx, wave)
	}
	if err != nil {
		return err
	}
	return r.awaitProviders(ctx)
}

func countUnsettled(items []*item) (n int) {
	for _, it := range items {
		if !it.settled() {
			n++
		}
	}
	return n
}

// absorb records an error as the item's own failure, unless it ends the whole run.
func (it *item) absorb(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if endsRun(ctx, err) {
		it.change.Action = ""
		return err
	}
	it.fail(err)
	return nil
}

// endsRun reports whether every further request would fail the same way.
func endsRun(ctx context.Context, err error) bool {
	var dial *net.OpError
	return ctx.Err() != nil || apierrors.IsUnauthorized(err) || (errors.As(err, &dial) && dial.Op == "dial")
}

func (r *run) result(pruned []Change, err error) (*Result, error) {
	if r.set != nil {
		pruned = append(changesOf(r.set.displaced), pruned...)
	}
	result := &Result{Changes: append(withOmissions(changesOf(r.items), r.omitted), pruned...), Warnings: r.warnings}
	if r.mode != modeWrite {
		for i := range result.Changes {
			result.Changes[i].pending = nil
		}
	}
	slices.SortFunc(result.Warnings, func(a, b manifest.Warning) int {
		return cmp.Or(cmp.Compare(a.Position.File, b.Position.File), cmp.Compare(a.Position.Line, b.Position.Line),
			cmp.Compare(a.Message, b.Message))
	})
	result.Warnings = slices.Compact(result.Warnings)
	return result, errors.Join(result.failures(), err)
}

func (r *run) warn(at manifest.Position, format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.warnings = append(r.warnings, manifest.Warning{Position: at, Message: fmt.Sprintf(format, args...)})
}

// advance counts one more object as done.
func (r *run) advance(stage string, total int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.finished++
	if r.opts.OnProgress != nil {
		r.opts.OnProgress(Progress{Stage: stage, Done: r.finished, Total: total})
	}
}

// each calls do for every element, in parallel, until one returns an error.
func each[T any](ctx context.Context, elements []T, do func(context.Context, T) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	for _, element := range elements {
		if groupCtx.Err() != nil {
			break
		}
		group.Go(func() error { return do(groupCtx, element) })
	}
	return cmp.Or(group.Wait(), ctx.Err())
}
