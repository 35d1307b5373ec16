// Package wait watches objects until they are ready or gone.
package wait

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pando-k8s/pando/apply/internal/fetch"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/openapi"
	"github.com/pando-k8s/pando/kube"
)

// Options say how long to wait, and for what.
type Options struct {
	Timeout     time.Duration
	WaitForJobs bool
	// OnProgress is told of each event of a target. reason is empty once that target is done.
	OnProgress func(done, total int, id meta.ID, reason string)
}

// Waiter waits for targets on one cluster.
type Waiter struct {
	client  *kube.Client
	reader  fetch.Reader
	schemas *openapi.Store
	opts    Options
}

// New returns a waiter that works through client.
func New(client *kube.Client, schemas *openapi.Store, opts Options) *Waiter {
	return &Waiter{client: client, reader: fetch.NewReader(client), schemas: schemas, opts: opts}
}

// AwaitResult waits for what an earlier run has written, and returns for each target why it has failed, or nil.
// It does not modify the targets, so it can be repeated.
func (w *Waiter) AwaitResult(ctx context.Context, pending []*Target) ([]error, error) {
	targets := make([]*Target, len(pending))
	for i, t := range pending {
		targets[i] = new(*t)
	}
	if err := w.setCriteria(ctx, targets); err != nil {
		return nil, err
	}
	open := slices.DeleteFunc(slices.Clone(targets), func(t *Target) bool { return t.done })
	if err := w.Await(ctx, open); err != nil {
		return nil, err
	}
	w.addPodProblems(ctx, targets)
	errs := make([]error, len(targets))
	for i, t := range targets {
		errs[i] = t.Err
	}
	return errs, nil
}

// AwaitAll is Await for a caller that needs every target: it also returns their errors.
func (w *Waiter) AwaitAll(ctx context.Context, targets ...*Target) error {
	errs := []error{w.Await(ctx, targets)}
	for _, t := range targets {
		if t.Err != nil {
			errs = append(errs, fmt.Errorf("wait for %s: %w", t.id, t.Err))
		}
	}
	return errors.Join(errs...)
}

// Await watches until each target is done or has an error. It returns only the context's error.
func (w *Waiter) Await(ctx context.Context, targets []*Target) error {
	limited, cancel := context.WithTimeout(ctx, w.opts.Timeout)
	defer cancel()
	watches := &watcher{client: w.client, onProgress: w.opts.OnProgress, total: len(targets)}
	byKind := map[meta.ID][]*Target{}
	for _, t := range targets {
		kind := meta.ID{APIVersion: t.id.APIVersion, Kind: t.id.Kind}
		byKind[kind] = append(byKind[kind], t)
	}
	var group errgroup.Group
	for _, ofKind := range byKind {
		group.Go(func() error {
			err := watches.watchKind(limited, ofKind)
			for _, t := range ofKind {
				t.failUnlessDone(err, limited.Err() != nil, w.opts.Timeout)
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}
