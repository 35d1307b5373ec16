package apply

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pando-k8s/pando/kube"
)

const (
	// fewObjects of a kind are fetched by name; for more, a list is cheaper.
	fewObjects = 4
	// fewNamespaces are listed one by one; for more, the whole cluster is.
	fewNamespaces = 2
	// listedPerFetch is how many listed objects cost as much as fetching one by name.
	// A list is given up once it has cost more than fetching would.
	listedPerFetch = 3
	// heldLiveObjects bounds memory. Beyond it, an object that differs is fetched again in its turn.
	heldLiveObjects = 4000
)

// observer finds the live object of every item with as few requests as it can.
type observer struct {
	*run
	held atomic.Int64
}

// observe settles the items that are proven unchanged, and notes the presence of the others.
func (r *run) observe(ctx context.Context) error {
	o := &observer{run: r}
	byResource := map[schema.GroupVersionKind][]*item{}
	for _, it := range r.items {
		if !it.settled() && !it.resolveLate {
			gvk := it.desired.GroupVersionKind()
			byResource[gvk] = append(byResource[gvk], it)
		}
	}
	var groups [][]*item
	for _, items := range byResource {
		groups = append(groups, items)
	}
	if err := each(ctx, groups, o.observeResource); err != nil {
		return err
	}
	// A tenant may not look into a namespace until it exists; but then there is nothing in it.
	for _, wave := range waves(r.items) {
		for _, it := range wave {
			if it.presence == forbidden {
				if it.presence = unread; it.namespaceProvider().presence == absent {
					it.presence = absent
				}
			}
		}
	}
	return nil
}

// observeResource goes from the cheapest way to find objects to the surest.
func (o *observer) observeResource(ctx context.Context, items []*item) error {
	if o.opts.Prune && o.set.records(items[0].key.kind) {
		items = o.scanMembers(ctx, items)
	} else if selector := o.selector(); selector != "" && len(items) > fewObjects {
		items, _ = o.scan(ctx, items, kube.ListOptions{LabelSelector: selector, PageSize: -1}, o.see)
	}
	if len(items) > fewObjects {
		// The rest are new, or not yet ours. Names alone tell which, and leave others' content unread.
		var existing []*item
		missing, complete := o.scan(ctx, items, kube.ListOptions{MetadataOnly: true}, func(_ context.Context, it *item, _ *object) {
			existing = append(existing, it)
		})
		if complete {
			for _, it := range missing {
				it.presence = absent
			}
			if items = existing; len(items) > fewObjects {
				items, _ = o.scan(ctx, items, kube.ListOptions{}, o.see)
			}
		}
	}
	return each(ctx, items, func(ctx context.Context, it *item) error {
		live, err := o.get(ctx, it.ref())
		if err == nil {
			o.see(ctx, it, live)
		} else if apierrors.IsForbidden(err) && it.namespaceProvider() != nil {
			it.presence = forbidden
			return nil
		}
		return it.absorb(ctx, err)
	})
}

// selector picks the objects that an earlier run like this one has applied.
func (r *run) selector() string {
	switch {
	case r.set != nil:
		return r.set.selector()
	case r.opts.ClientSide:
		return ""
	}
	return managedLabel + "=true"
}

// scan lists the items' resource and hands each that it meets to found. It returns the others,
// and whether the list was read to its end. A list that fails is no error: fetching by name
// follows, and tells the cause.
func (o *observer) scan(ctx context.Context, items []*item, opts kube.ListOptions,
	found func(context.Context, *item, *object),
) (missing []*item, complete bool) {
	wanted := indexByKey(items)
	kind, budget := items[0].key.kind, 500+listedPerFetch*len(items)
	namespaces := namespacesOf(items)
	if len(namespaces) > len(items)/2 && len(namespaces) > fewNamespaces {
		namespaces = []string{""} // listing each would save nothing
	}
	err := o.list(ctx, items[0].resource, namespaces, opts, func(live *object) error {
		if it := wanted[key{kind, live.GetNamespace(), live.GetName()}]; it != nil {
			delete(wanted, it.key)
			found(ctx, it, live)
		} else if budget--; budget < 0 {
			return errStopListing
		}
		return nil
	})
	return stillWanted(items, wanted), err == nil
}

// scanMembers is scan over all that the set has of the items' kind, so that one list serves pruning too.
func (o *observer) scanMembers(ctx context.Context, items []*item) (missing []*item) {
	wanted := indexByKey(items)
	var others []*object
	err := o.listMembers(ctx, items[0].resource, o.set.recorded().namespaces, false, func(live *object) {
		if it := wanted[keyOf(live)]; it != nil {
			delete(wanted, it.key)
			o.see(ctx, it, live)
		} else {
			others = append(others, outline(live))
		}
	})
	// An empty list may only mean that this version of the kind is not served yet.
	if err == nil && len(wanted) < len(items) {
		o.mu.Lock()
		o.set.listed[items[0].key.kind] = others
		o.mu.Unlock()
	}
	return stillWanted(items, wanted)
}

func indexByKey(items []*item) map[key]*item {
	index := make(map[key]*item, len(items))
	for _, it := range items {
		index[it.key] = it
	}
	return index
}

func stillWanted(items []*item, wanted map[key]*item) []*item {
	return slices.DeleteFunc(slices.Clone(items), func(it *item) bool { return wanted[it.key] == nil })
}

var errStopListing = errors.New("stop listing")

// see takes note of an item's live object, which is nil if there is none.
func (o *observer) see(ctx context.Context, it *item, live *object) {
	if live != nil {
		it.wasMember = o.set != nil && setOf(live) == o.set.id
		it.noteOwners(live)
	}
	switch {
	case live == nil:
		it.presence = absent
	case !o.opts.FullCheck && o.proveUnchanged(ctx, it, live):
		it.presence = proven
	case o.held.Add(1) <= heldLiveObjects:
		it.presence, it.live = present, live
	}
}

func namespacesOf(items []*item) []string {
	seen := map[string]bool{}
	for _, it := range items {
		seen[it.key.namespace] = true
	}
	return sortedKeys(seen)
}

// get returns nil for an object that does not exist.
func (r *run) get(ctx context.Context, ref kube.Ref) (*object, error) {
	live, err := r.client.Get(ctx, ref)
	if apierrors.IsNotFound(err) {
		return nil, nil //nolint:nilnil // absence is an answer
	}
	return live, err
}

// list visits a resource's objects in at least the given namespaces, where "" stands for all.
// A resource that is not served has none.
func (r *run) list(ctx context.Context, resource kube.Resource, namespaces []string, opts kube.ListOptions, visit func(*object) error) error {
	return acrossNamespaces(resource, namespaces, func(scopes []string) error {
		for _, opts.Namespace = range scopes {
			for live, err := range r.client.List(ctx, resource, opts) {
				if apierrors.IsNotFound(err) {
					break
				}
				if err == nil {
					err = visit(live)
				}
				if err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// acrossNamespaces calls read with the cheapest scopes that cover the namespaces,
// and again with the namespaces themselves if the user may not read the whole cluster.
func acrossNamespaces(resource kube.Resource, namespaces []string, read func(scopes []string) error) error {
	if !resource.Namespaced {
		return read([]string{""})
	}
	if len(namespaces) > fewNamespaces {
		if err := read([]string{""}); !apierrors.IsForbidden(err) {
			return err
		}
	}
	return read(namespaces)
}
