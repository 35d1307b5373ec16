package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	retryInterval = 2 * time.Second
	// pageSize bounds how many whole objects are in memory at once.
	pageSize = 50
)

// Phase says whether a cache reflects the cluster.
type Phase int

// The phases.
const (
	Loading Phase = iota
	Synced
	// Absent is for a kind that the cluster does not serve. It has no objects.
	Absent
	// Failed is for a kind that cannot be listed. Nothing is known of its objects.
	Failed
)

// State is a phase, with the cause if that is Failed.
type State struct {
	Phase Phase
	Err   error
}

// State returns the present state.
func (c *Cache[T]) State() State {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.state
}

// Run keeps the cache current until ctx ends.
func (c *Cache[T]) Run(ctx context.Context) {
	ctx = log.IntoContext(ctx, log.FromContext(ctx).WithValues("kind", cmp.Or(c.opts.Kind.Kind, c.opts.Resource)))
	// The interval runs from the start of a try, so a kind that was long awaited is listed at once.
	wait.NonSlidingUntilWithContext(ctx, func(ctx context.Context) {
		switch err := c.inform(ctx); {
		case ctx.Err() != nil:
		case apierrors.IsNotFound(err):
			c.setState(ctx, State{Phase: Absent}, nil)
			c.awaitKind(ctx)
		default:
			c.setState(ctx, State{Phase: Failed, Err: err}, nil)
		}
	}, retryInterval)
}

func (c *Cache[T]) setState(ctx context.Context, state State, store cache.Indexer) {
	c.mu.Lock()
	changed := c.state.Phase != state.Phase
	if store == nil {
		store = cache.NewIndexer(cache.MetaNamespaceKeyFunc, c.indexers())
		c.written, c.watchVersion = map[string]*entry[T]{}, ""
	}
	c.state, c.store = state, store
	c.mu.Unlock()
	if !changed {
		return
	}
	switch state.Phase {
	case Absent:
		log.FromContext(ctx).Info("the cluster does not serve this kind; waiting for it")
	case Failed:
		log.FromContext(ctx).Error(state.Err, "cannot watch this kind; retrying")
	case Loading, Synced:
	}
	c.opts.OnState()
}

// inform runs one informer, until its first list fails or the kind or the permission to watch it is gone.
func (c *Cache[T]) inform(ctx context.Context) error {
	resource, err := resolve(ctx, c.clients.Discovery, c.opts.Kind, c.opts.Resource)
	if err != nil {
		return err
	}
	c.mu.Lock()
	c.resource = resource
	c.mu.Unlock()

	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	source := listWatch{&cache.ListWatch{ListWithContextFunc: c.list, WatchFuncWithContext: c.watch}}
	informer := cache.NewSharedIndexInformer(source, &entry[T]{}, 0, c.indexers())
	_, err = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(obj any) { c.handle(nil, obj) },
		UpdateFunc: c.handle,
		DeleteFunc: func(obj any) { c.handle(obj, nil) },
	})
	onError := func(ctx context.Context, r *cache.Reflector, err error) {
		if r.LastSyncResourceVersion() == "" || apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
			stop(cmp.Or(errors.Unwrap(err), err)) // the informer's own message names only a Go type
		} else if ctx.Err() == nil {
			cache.DefaultWatchErrorHandler(ctx, r, err)
		}
	}
	if err := errors.Join(err, informer.SetWatchErrorHandlerWithContext(onError)); err != nil {
		return err
	}
	running.Go(func() { informer.RunWithContext(ctx) })
	select {
	case <-informer.HasSyncedChecker().Done():
		c.setState(ctx, State{Phase: Synced}, informer.GetIndexer())
	case <-ctx.Done():
	}
	<-ctx.Done()
	return context.Cause(ctx)
}

// listWatch lists in pages, which every server can, and not as a stream.
type listWatch struct{ *cache.ListWatch }

func (listWatch) IsWatchListSemanticsUnSupported() bool { return true }

// list ignores the informer's options, with which the server would send all objects in one answer.
func (c *Cache[T]) list(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	all := &internalversion.List{}
	for opts := (metav1.ListOptions{Limit: pageSize}); ; {
		page, err := c.Client(c.opts.Namespace).List(ctx, opts)
		if err != nil {
			return nil, err
		}
		for i := range page.Items {
			e, err := c.summarize(&page.Items[i])
			if err != nil {
				return nil, err
			}
			all.Items = append(all.Items, e)
		}
		if opts.Continue = page.GetContinue(); opts.Continue == "" {
			all.ResourceVersion = page.GetResourceVersion()
			return all, nil
		}
	}
}

func (c *Cache[T]) watch(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
	c.dropMissed(opts.ResourceVersion)
	events, err := c.Client(c.opts.Namespace).Watch(ctx, opts)
	if err != nil {
		return nil, err
	}
	return watch.Filter(events, func(event watch.Event) (watch.Event, bool) {
		if u, ok := event.Object.(*unstructured.Unstructured); ok && event.Type != watch.Error {
			e, err := c.summarize(u)
			if err != nil {
				return watch.Event{Type: watch.Error, Object: &apierrors.NewInternalError(err).ErrStatus}, true
			}
			event.Object = e
		}
		return event, true
	}), nil
}

// dropMissed drops the recorded responses for which a watch that starts at version will bring no event.
// That happens only when an object was created and deleted while the watch was broken.
func (c *Cache[T]) dropMissed(version string) {
	c.mu.Lock()
	before := len(c.written)
	for key, e := range c.written {
		if !newer(e.ResourceVersion, version) {
			delete(c.written, key)
		}
	}
	dropped := len(c.written) < before
	c.mu.Unlock()
	if dropped {
		c.opts.OnState()
	}
}

func (c *Cache[T]) handle(before, after any) {
	if missed, ok := before.(cache.DeletedFinalStateUnknown); ok {
		before = missed.Obj
	}
	var summaries [2]T
	c.mu.Lock()
	for i, obj := range []any{before, after} {
		e, ok := obj.(*entry[T])
		if !ok {
			continue
		}
		summaries[i] = e.Summary
		if newer(e.ResourceVersion, c.watchVersion) {
			c.watchVersion = e.ResourceVersion
		}
		if written := c.written[e.key()]; written != nil && !newer(written.ResourceVersion, e.ResourceVersion) {
			delete(c.written, e.key())
		}
	}
	c.mu.Unlock()
	c.opts.OnChange(summaries[0], summaries[1])
}

// Listed fails unless the cache has synced, or the cluster does not serve its kind.
func (c *Cache[T]) Listed() error {
	if state := c.State(); state.Phase != Synced && state.Phase != Absent {
		return errors.Join(fmt.Errorf("%ss are not listed yet", c.opts.Kind.Kind), state.Err)
	}
	return nil
}
