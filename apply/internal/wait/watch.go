package wait

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/pando-k8s/pando/apply/internal/fetch"
	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/readiness"
	"github.com/pando-k8s/pando/apply/internal/servererr"
	"github.com/pando-k8s/pando/kube"
)

// watcher runs the watches of one wait, and counts the targets that are done.
type watcher struct {
	client     *kube.Client
	onProgress func(done, total int, id meta.ID, reason string)
	total      int

	mu   sync.Mutex
	done int
}

func (w *watcher) watchKind(ctx context.Context, targets []*Target) error {
	byNamespace := map[string][]*Target{}
	for _, t := range targets {
		byNamespace[t.id.Namespace] = append(byNamespace[t.id.Namespace], t)
	}
	return fetch.AcrossNamespaces(targets[0].resource, jsontree.SortedKeys(byNamespace), func(scopes []string) error {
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

func (w *watcher) watch(ctx context.Context, namespace string, targets []*Target) error {
	opts := kube.ListOptions{Namespace: namespace, LabelSelector: meta.ManagedLabel + "=true", MetadataOnly: true}
	opts.WithoutSpec = meta.Kind(targets[0].resource.GroupVersionKind().GroupKind().String()) == meta.KindCRD
	open, unlisted := map[meta.Key]*Target{}, map[meta.Key]*Target{}
	for _, t := range targets {
		name := meta.Key{Namespace: t.id.Namespace, Name: t.id.Name}
		open[name], unlisted[name] = t, t
		opts.MetadataOnly = opts.MetadataOnly && t.forDeletion
		if !t.managed {
			opts.LabelSelector = ""
		}
	}
	if len(targets) == 1 {
		opts.FieldSelector = fields.OneTermEqualSelector("metadata.name", targets[0].id.Name).String()
	}
	see := func(name meta.Key, obj *meta.Object) {
		delete(unlisted, name)
		if t := open[name]; t != nil && w.update(t, obj) {
			delete(open, name)
		}
	}
	for event, err := range w.client.Watch(ctx, targets[0].resource, opts) {
		switch {
		case servererr.IsGone(err): // the kind itself is gone
			for name := range open {
				see(name, nil)
			}
			return err
		case err != nil:
			return err
		case event.Type == kube.Synced:
			for name := range unlisted {
				see(name, nil)
			}
		case event.Type == kube.Deleted:
			name := meta.Key{Namespace: event.Object.GetNamespace(), Name: event.Object.GetName()}
			t := open[name]
			if t != nil && t.expires && readiness.CheckJob(event.Object, true).State != readiness.Progressing {
				see(name, event.Object) // its last state has its result
			}
			see(name, nil)
		default:
			see(meta.Key{Namespace: event.Object.GetNamespace(), Name: event.Object.GetName()}, event.Object)
		}
		if len(open) == 0 {
			return nil
		}
	}
	return ctx.Err()
}

// update updates a target, reports the progress, and returns whether the target is done.
func (w *watcher) update(t *Target, obj *meta.Object) bool {
	t.update(obj)
	w.mu.Lock()
	defer w.mu.Unlock()
	reason := t.reason
	if t.done {
		w.done++
		reason = ""
	}
	w.onProgress(w.done, w.total, t.id, reason)
	return t.done
}
