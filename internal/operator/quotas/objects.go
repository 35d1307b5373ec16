package quotas

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	expiring "k8s.io/apimachinery/pkg/util/cache"

	"github.com/pando-k8s/pando/internal/operator/cache"
	"github.com/pando-k8s/pando/internal/tenancy/quota"
)

// objects watches the resources that quotas count, and no others.
type objects struct {
	clients cache.Clients
	// onChange is told the namespace whose use has changed, and says whether that is under a quota.
	onChange func(namespace string) (covered bool)
	onState  func()
	// deleted has the UIDs of objects that went so recently that they may still have a reservation.
	deleted *expiring.Expiring

	mu      sync.RWMutex
	watches map[schema.GroupResource]*watch
}

type watch struct {
	*cache.Cache[*quota.Object] // indexed by namespace
	stop                        context.CancelFunc
}

func newObjects(clients cache.Clients, onChange func(namespace string) bool, onState func()) *objects {
	return &objects{
		clients: clients, onChange: onChange, onState: onState, deleted: expiring.NewExpiring(),
		watches: map[schema.GroupResource]*watch{},
	}
}

func measure(resource schema.GroupResource, u *unstructured.Unstructured) (*quota.Object, error) {
	u.SetManagedFields(nil)
	return quota.Measure(resource, func(into any) error {
		return runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, into)
	})
}

// keep watches these resources until a later call leaves them out.
func (o *objects) keep(ctx context.Context, resources []schema.GroupResource) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for resource, w := range o.watches {
		if !slices.Contains(resources, resource) {
			w.stop()
			delete(o.watches, resource)
		}
	}
	for _, resource := range resources {
		if o.watches[resource] == nil {
			o.watches[resource] = o.start(context.WithoutCancel(ctx), resource)
		}
	}
}

func (o *objects) start(ctx context.Context, resource schema.GroupResource) *watch {
	ctx, stop := context.WithCancel(ctx)
	w := &watch{stop: stop, Cache: cache.New(o.clients, cache.Options[*quota.Object]{
		Kind: schema.GroupVersionKind{Group: resource.Group}, Resource: resource.Resource,
		Summarize: func(u *unstructured.Unstructured, _ *quota.Object) (*quota.Object, error) {
			return measure(resource, u)
		},
		Index: func(o *quota.Object) string { return o.Namespace }, OnChange: o.changed, OnState: o.onState,
	})}
	go w.Run(ctx)
	return w
}

// of returns nil for a resource that is not watched.
func (o *objects) of(resource schema.GroupResource) *watch {
	o.mu.RLock()
	defer o.mu.RUnlock()
	return o.watches[resource]
}

func (o *objects) changed(before, after *quota.Object) {
	switch {
	case before == nil:
		o.onChange(after.Namespace)
	case after == nil || after.UID != before.UID:
		if o.onChange(before.Namespace) {
			o.deleted.Set(before.UID, nil, storedWithin)
		}
	case !equality.Semantic.DeepEqual(before.Usage(time.Now()), after.Usage(time.Now())):
		o.onChange(after.Namespace)
	}
}

func (o *objects) wasDeleted(uid types.UID) bool {
	_, ok := o.deleted.Get(uid)
	return ok
}
