// Package observe finds the live object of every item with as few requests as it can.
package observe

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pando-k8s/pando/apply/internal/applyset"
	"github.com/pando-k8s/pando/apply/internal/compare"
	"github.com/pando-k8s/pando/apply/internal/fetch"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/parallel"
	"github.com/pando-k8s/pando/apply/internal/plan"
	"github.com/pando-k8s/pando/kube"
)

const (
	// fewObjects of a kind are fetched by name; for more, a list is cheaper.
	fewObjects = 4
	// listedPerFetch is how many listed objects cost as much as fetching one by name.
	// A list is given up once it has cost more than fetching would.
	listedPerFetch = 3
	// maxCachedObjects bounds memory. Beyond it, an object that differs is fetched again in its turn.
	maxCachedObjects = 4000
)

// observer reads the live objects of one run.
type observer struct {
	*plan.Env
	set      *applyset.Set // nil without Options.ApplySet
	comparer *compare.Comparer
	cached   atomic.Int64
}

// Items sets the presence of every item, and the outcome of those that are proven unchanged. set may be nil.
func Items(ctx context.Context, e *plan.Env, items []*plan.Item, set *applyset.Set, comparer *compare.Comparer) error {
	o := &observer{Env: e, set: set, comparer: comparer}
	byResource := map[schema.GroupVersionKind][]*plan.Item{}
	for _, it := range items {
		if !it.IsDecided() && !it.ResolveLate {
			gvk := it.Desired.GroupVersionKind()
			byResource[gvk] = append(byResource[gvk], it)
		}
	}
	if err := parallel.Each(ctx, slices.Collect(maps.Values(byResource)), o.observeResource); err != nil {
		return err
	}
	// A tenant may not read a namespace until it exists, but until then there is nothing in it.
	for _, wave := range plan.Waves(items) {
		for _, it := range wave {
			if it.Presence == plan.Forbidden {
				if it.Presence = plan.Unread; it.NamespaceDependency().Presence == plan.Missing {
					it.Presence = plan.Missing
				}
			}
		}
	}
	return nil
}

// observeResource tries the cheapest way to find objects first, and the most reliable last.
func (o *observer) observeResource(ctx context.Context, items []*plan.Item) error {
	if o.Opts.Prune && o.set.Records(items[0].Key.Kind) {
		items = o.scanMembers(ctx, items)
	} else if selector := o.selector(); selector != "" && len(items) > fewObjects {
		items, _ = o.scan(ctx, items, kube.ListOptions{LabelSelector: selector, PageSize: -1}, o.record)
	}
	if len(items) > fewObjects {
		// The rest are new, or not yet ours. Names alone tell which, and leave others' content unread.
		var existing []*plan.Item
		exists := func(_ context.Context, it *plan.Item, _ *meta.Object) { existing = append(existing, it) }
		missing, complete := o.scan(ctx, items, kube.ListOptions{MetadataOnly: true}, exists)
		if complete {
			for _, it := range missing {
				it.Presence = plan.Missing
			}
			if items = existing; len(items) > fewObjects {
				items, _ = o.scan(ctx, items, kube.ListOptions{}, o.record)
			}
		}
	}
	return parallel.Each(ctx, items, func(ctx context.Context, it *plan.Item) error {
		live, err := o.Reader.Get(ctx, it.Ref())
		if err == nil {
			o.record(ctx, it, live)
		} else if apierrors.IsForbidden(err) && it.NamespaceDependency() != nil {
			it.Presence = plan.Forbidden
			return nil
		}
		return it.RecordError(ctx, err)
	})
}

// selector selects the objects that an earlier run with the same options has applied.
func (o *observer) selector() string {
	switch {
	case o.set != nil:
		return o.set.Selector()
	case o.Opts.ClientSide:
		return ""
	}
	return meta.ManagedLabel + "=true"
}

// scan lists the items' resource and calls found for each item that it sees. It returns the others, and whether
// the list was read to its end. A failed list is not an error, since fetching by name follows and reports the
// cause.
func (o *observer) scan(ctx context.Context, items []*plan.Item, opts kube.ListOptions,
	found func(context.Context, *plan.Item, *meta.Object),
) (missing []*plan.Item, complete bool) {
	wanted := plan.IndexByKey(items)
	kind, budget := items[0].Key.Kind, 500+listedPerFetch*len(items)
	namespaces := plan.NamespacesOf(items)
	if len(namespaces) > len(items)/2 && len(namespaces) > fetch.FewNamespaces {
		namespaces = []string{""} // listing each would save nothing
	}
	err := o.Reader.List(ctx, items[0].Resource, namespaces, opts, func(live *meta.Object) error {
		if it := wanted[meta.Key{Kind: kind, Namespace: live.GetNamespace(), Name: live.GetName()}]; it != nil {
			delete(wanted, it.Key)
			found(ctx, it, live)
		} else if budget--; budget < 0 {
			return fetch.ErrStop
		}
		return nil
	})
	return stillWanted(items, wanted), err == nil
}

// scanMembers is scan over all of the set's members of the items' kind, so that one list serves pruning too.
func (o *observer) scanMembers(ctx context.Context, items []*plan.Item) (missing []*plan.Item) {
	wanted := plan.IndexByKey(items)
	var others []*meta.Object
	err := o.set.ListMembers(ctx, items[0].Resource, o.set.Recorded().Namespaces, false, func(live *meta.Object) {
		if it := wanted[meta.KeyOf(live)]; it != nil {
			delete(wanted, it.Key)
			o.record(ctx, it, live)
		} else {
			others = append(others, meta.Summary(live))
		}
	})
	// An empty list may only mean that this version of the kind is not served yet.
	if err == nil && len(wanted) < len(items) {
		o.set.CacheMembers(items[0].Key.Kind, others)
	}
	return stillWanted(items, wanted)
}

func stillWanted(items []*plan.Item, wanted map[meta.Key]*plan.Item) []*plan.Item {
	return slices.DeleteFunc(slices.Clone(items), func(it *plan.Item) bool { return wanted[it.Key] == nil })
}

// record records an item's live object, which is nil if there is none.
func (o *observer) record(ctx context.Context, it *plan.Item, live *meta.Object) {
	if live != nil {
		it.WasMember = o.set != nil && meta.SetOf(live) == o.set.ID
		it.NoteOwners(live)
	}
	switch {
	case live == nil:
		it.Presence = plan.Missing
	case !o.Opts.FullCheck && o.comparer.ProveUnchanged(ctx, it, live):
		it.Presence = plan.UpToDate
	case o.cached.Add(1) <= maxCachedObjects:
		it.Presence, it.Live = plan.Present, live
	}
}
