package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/pando-k8s/pando/kube"
)

// Wait watches until what result applied is ready, and what it deleted is gone. A status counts only once
// it is about what was applied, and an object with the annotation pando.dev/wait: "false" is not waited for.
// It sets Change.Err of each object that fails or is not there within Options.Timeout, and returns those errors.
func (a *Applier) Wait(ctx context.Context, result *Result) error {
	r := a.newRun(modeWrite)
	changes := map[*target]*Change{}
	var targets []*target
	for i := range result.Changes {
		if change := &result.Changes[i]; change.pending != nil {
			t := *change.pending
			targets, changes[&t] = append(targets, &t), change
		}
	}
	if err := r.setCriteria(ctx, targets); err != nil {
		return err
	}
	if err := r.await(ctx, slices.DeleteFunc(slices.Clone(targets), func(t *target) bool { return t.done })); err != nil {
		return err
	}
	r.blamePods(ctx, targets)
	var errs []error
	for _, t := range targets {
		if changes[t].Err = t.err; t.err != nil {
			errs = append(errs, changes[t].describe(t.err))
		}
	}
	return errors.Join(errs...)
}

// awaitAll is await for those who cannot go on without every target.
func (r *run) awaitAll(ctx context.Context, targets []*target) error {
	errs := []error{r.await(ctx, targets)}
	for _, t := range targets {
		if t.err != nil {
			errs = append(errs, fmt.Errorf("wait for %s: %w", t.id, t.err))
		}
	}
	return errors.Join(errs...)
}

// await watches until each target is done or has an err. Its own error is the context's.
func (r *run) await(ctx context.Context, targets []*target) error {
	limited, cancel := context.WithTimeout(ctx, r.opts.Timeout)
	defer cancel()
	w := &waiter{run: r, total: len(targets)}
	byKind := map[ObjectID][]*target{}
	for _, t := range targets {
		kind := ObjectID{APIVersion: t.id.APIVersion, Kind: t.id.Kind}
		byKind[kind] = append(byKind[kind], t)
	}
	var group errgroup.Group
	for _, ofKind := range byKind {
		group.Go(func() error {
			err := w.watchKind(limited, ofKind)
			for _, t := range ofKind {
				t.giveUp(err, limited.Err() != nil, r.opts.Timeout)
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

func (t *target) giveUp(err error, timedOut bool, timeout time.Duration) {
	switch {
	case t.done:
	case !timedOut:
		t.err = fmt.Errorf("watch it: %w", err)
	case t.mustGo:
		t.err = fmt.Errorf("not gone after %s: %s; see that its controller is running", timeout, t.reason)
	default:
		t.err = fmt.Errorf("not ready after %s: %s", timeout, t.reason)
	}
}

// waiter is one call of await.
type waiter struct {
	*run
	done, total int // guarded by run.mu
}

func (w *waiter) watchKind(ctx context.Context, targets []*target) error {
	byNamespace := map[string][]*target{}
	for _, t := range targets {
		byNamespace[t.id.Namespace] = append(byNamespace[t.id.Namespace], t)
	}
	return acrossNamespaces(targets[0].resource, sortedKeys(byNamespace), func(scopes []string) error {
		var group errgroup.Group
		for _, scope := range scopes {
			inScope := byNamespace[scope]
			if scope == "" {
				inScope = targets
			}
			group.Go(func() error { return w.watch(ctx, scope, inScope) })
		}
		return group.Wait()
	})
}

func (w *waiter) watch(ctx context.Context, namespace string, targets []*target) error {
	opts := kube.ListOptions{Namespace: namespace, LabelSelector: managedLabel + "=true", MetadataOnly: true}
	open, unseen := map[key]*target{}, map[key]*target{}
	for _, t := range targets {
		name := key{namespace: t.id.Namespace, name: t.id.Name}
		open[name], unseen[name] = t, t
		opts.MetadataOnly = opts.MetadataOnly && t.mustGo
		if !t.managed {
			opts.LabelSelector = ""
		}
	}
	if len(targets) == 1 {
		opts.FieldSelector = fields.OneTermEqualSelector("metadata.name", targets[0].id.Name).String()
	}
	see := func(name key, obj *object) {
		delete(unseen, name)
		if t := open[name]; t != nil && w.see(t, obj) {
			delete(open, name)
		}
	}
	for event, err := range w.client.Watch(ctx, targets[0].resource, opts) {
		switch {
		case isGone(err): // the kind itself is gone
			for name := range open {
				see(name, nil)
			}
			return err
		case err != nil:
			return err
		case event.Type == kube.Synced:
			for name := range unseen {
				see(name, nil)
			}
		case event.Type == kube.Deleted:
			name := key{namespace: event.Object.GetNamespace(), name: event.Object.GetName()}
			if t := open[name]; t != nil && t.expires && jobVerdict(event.Object, true).state != progressing {
				see(name, event.Object) // its last state has its result
			}
			see(name, nil)
		default:
			see(key{namespace: event.Object.GetNamespace(), name: event.Object.GetName()}, event.Object)
		}
		if len(open) == 0 {
			return nil
		}
	}
	return ctx.Err()
}

// see updates a target, passes on the news, and reports whether the target is done.
func (w *waiter) see(t *target, obj *object) bool {
	t.see(obj)
	w.mu.Lock()
	defer w.mu.Unlock()
	progress := Progress{Stage: "waiting", Total: w.total, Object: t.id, Reason: t.reason}
	if t.done {
		w.done++
		progress.Reason = ""
	}
	if progress.Done = w.done; w.opts.OnProgress != nil {
		w.opts.OnProgress(progress)
	}
	return t.done
}
