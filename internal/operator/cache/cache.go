// Package cache keeps a summary of every object of one kind, on a shared informer.
//
// It differs from the manager's cache in three ways. It stores summaries, even while listing, so that memory does
// not grow with the objects' size. It shows the operator's own writes at once, so that none is made twice.
// And its kind may be installed later, or removed.
package cache

import (
	"context"
	"fmt"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Summary is a pointer to what is kept of one object. Readers share it, and must not change it.
type Summary[T any] interface {
	comparable
	DeepCopy() T
}

// Clients reach the API server.
type Clients struct {
	Dynamic   dynamic.Interface
	Discovery discovery.DiscoveryInterface

	crds *crdWatch
}

// NewClients makes no request.
func NewClients(cfg *rest.Config) (clients Clients, err error) {
	if clients.Dynamic, err = newDynamicClient(cfg); err != nil {
		return clients, err
	}
	if clients.Discovery, err = discovery.NewDiscoveryClientForConfig(cfg); err != nil {
		return clients, err
	}
	clients.crds, err = newCRDWatch(cfg)
	return clients, err
}

// Options says what to cache.
type Options[T any] struct {
	// Kind may lack a version, to get the one that the server prefers.
	Kind schema.GroupVersionKind
	// Resource, if it is set, is the plural by which the kind is found. Kind then needs only its group.
	Resource string
	// Namespace is empty for all.
	Namespace string
	// Summarize gets the last summary under the same name, or nil.
	Summarize func(u *unstructured.Unstructured, previous T) (T, error)
	// Index returns the key under which Indexed finds a summary, or "" for none.
	Index func(T) string
	// OnChange is called with nil for the side on which the object does not exist.
	OnChange func(before, after T)
	// OnState is called when the State has changed, and after a fresh list.
	OnState func()
}

// Typed is an Options.Summarize that keeps the whole object as its Go type, without its managedFields.
func Typed[T any](u *unstructured.Unstructured, _ *T) (*T, error) {
	u.SetManagedFields(nil)
	typed := new(T)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, typed); err != nil {
		return nil, fmt.Errorf("read %s %s/%s: %w", u.GetKind(), u.GetNamespace(), u.GetName(), err)
	}
	return typed, nil
}

// Cache stores the summaries of one kind. It is empty until Run has listed them.
type Cache[T Summary[T]] struct {
	clients Clients
	opts    Options[T]

	mu       sync.RWMutex
	state    State
	resource schema.GroupVersionResource
	store    cache.Indexer
	// written has the responses from the server that are newer than watchVersion, that of the latest watch event.
	written      map[string]*entry[T]
	watchVersion string
}

// New returns a cache that does nothing until it is run.
func New[T Summary[T]](clients Clients, opts Options[T]) *Cache[T] {
	c := &Cache[T]{clients: clients, opts: opts, written: map[string]*entry[T]{}}
	c.store = cache.NewIndexer(cache.MetaNamespaceKeyFunc, c.indexers())
	return c
}

// entry is a summary in the shape that an informer needs.
type entry[T Summary[T]] struct {
	Namespace, Name, ResourceVersion string
	Summary                          T
}

// GetObjectMeta builds an ObjectMeta on demand, so that entries need not store one.
func (e *entry[T]) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{Namespace: e.Namespace, Name: e.Name, ResourceVersion: e.ResourceVersion}
}

func (*entry[T]) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

func (e *entry[T]) DeepCopyObject() runtime.Object {
	out := *e
	out.Summary = e.Summary.DeepCopy()
	return &out
}

func (e *entry[T]) key() string { return keyOf(e.Namespace, e.Name) }

func keyOf(namespace, name string) string { return cache.NewObjectName(namespace, name).String() }

// newer compares two resource versions of one kind. Any version is newer than none.
func newer(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return b == "" || err == nil && order > 0
}

const indexName = "index"

func (c *Cache[T]) indexers() cache.Indexers {
	return cache.Indexers{indexName: func(obj any) ([]string, error) {
		if e, ok := obj.(*entry[T]); ok {
			if key := c.opts.Index(e.Summary); key != "" {
				return []string{key}, nil
			}
		}
		return nil, nil
	}}
}

// Get returns nil when there is no such object.
func (c *Cache[T]) Get(namespace, name string) (summary T) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if e := c.newest(keyOf(namespace, name)); e != nil {
		return e.Summary
	}
	return summary
}

func (c *Cache[T]) newest(key string) *entry[T] {
	obj, _, _ := c.store.GetByKey(key) // a store in memory does not fail
	stored, _ := obj.(*entry[T])
	written := c.written[key]
	if written != nil && (stored == nil || newer(written.ResourceVersion, stored.ResourceVersion)) {
		return written
	}
	return stored
}

// Indexed returns the summaries for which Options.Index gave key, in no order.
func (c *Cache[T]) Indexed(key string) []T {
	c.mu.RLock()
	defer c.mu.RUnlock()
	stored, _ := c.store.ByIndex(indexName, key) // fails only on an unknown index
	summaries := make([]T, 0, len(stored))
	for _, obj := range stored {
		if e, ok := obj.(*entry[T]); ok && (len(c.written) == 0 || c.written[e.key()] == nil) {
			summaries = append(summaries, e.Summary)
		}
	}
	for name := range c.written {
		if e := c.newest(name); c.opts.Index(e.Summary) == key {
			summaries = append(summaries, e.Summary)
		}
	}
	return summaries
}

// All returns the summaries that the watch has delivered, in no order.
func (c *Cache[T]) All() []T {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var summaries []T
	for _, obj := range c.store.List() {
		if e, ok := obj.(*entry[T]); ok {
			summaries = append(summaries, e.Summary)
		}
	}
	return summaries
}

// Client returns a client for the objects in a namespace. Pass its responses to Record.
func (c *Cache[T]) Client(namespace string) dynamic.ResourceInterface {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.clients.Dynamic.Resource(c.resource).Namespace(namespace)
}

// Record stores the server's response to a request, ahead of the watch. It passes on a failed request's error.
func (c *Cache[T]) Record(u *unstructured.Unstructured, err error) (summary T, _ error) {
	if err != nil {
		return summary, err
	}
	e, err := c.summarize(u)
	if err != nil {
		return summary, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	known := c.newest(e.key())
	if newer(e.ResourceVersion, c.watchVersion) && (known == nil || newer(e.ResourceVersion, known.ResourceVersion)) {
		c.written[e.key()] = e
	}
	return e.Summary, nil
}

// Fetch asks the server for one object. It returns nil when there is none.
func (c *Cache[T]) Fetch(ctx context.Context, namespace, name string) (T, error) {
	summary, err := c.Record(c.Client(namespace).Get(ctx, name, metav1.GetOptions{}))
	return summary, client.IgnoreNotFound(err)
}

func (c *Cache[T]) summarize(u *unstructured.Unstructured) (*entry[T], error) {
	c.mu.RLock()
	known := c.newest(keyOf(u.GetNamespace(), u.GetName()))
	c.mu.RUnlock()
	var previous T
	if known != nil {
		// Each of the operator's own writes comes twice: in its response, and from the watch.
		if known.ResourceVersion == u.GetResourceVersion() {
			return known, nil
		}
		previous = known.Summary
	}
	summary, err := c.opts.Summarize(u, previous)
	return &entry[T]{
		Namespace: u.GetNamespace(), Name: u.GetName(), ResourceVersion: u.GetResourceVersion(), Summary: summary,
	}, err
}
