package quotas

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/operator/cache"
)

// namespace is what quotas need to know of one.
type namespace struct {
	name, parent    string
	uid             types.UID
	resourceVersion string
	labelled        bool
	// seen is when this process learned of this version, which was stored before then.
	seen time.Time
}

func newNamespace(obj metav1.Object) *namespace {
	return &namespace{
		name: obj.GetName(), parent: parentOf(obj), uid: obj.GetUID(), resourceVersion: obj.GetResourceVersion(),
		labelled: Labelled(obj), seen: time.Now(),
	}
}

func (n *namespace) DeepCopy() *namespace { return new(*n) }

func parentOf(ns metav1.Object) string { return ns.GetLabels()[v2.LabelParent] }

// Labelled reports whether the API server sends the requests in ns to the webhooks for quotas.
func Labelled(ns metav1.Object) bool {
	_, ok := ns.GetLabels()[v1alpha1.LabelSubtreeQuota]
	return ok
}

// lineage returns name and the namespaces above it, from the bottom up. It is safe on a cycle.
func lineage(name string, get func(name string) (*namespace, error)) (names []string, _ error) {
	for name != "" && !slices.Contains(names, name) {
		names = append(names, name)
		ns, err := get(name)
		if ns == nil {
			return names, err
		}
		name = ns.parent
	}
	return names, nil
}

// subtree returns name and the namespaces below it. It is safe on a cycle.
func subtree(name string, children func(parent string) []*namespace) sets.Set[string] {
	names := sets.New(name)
	for next := children(name); len(next) > 0; next = next[1:] {
		if child := next[0].name; !names.Has(child) {
			names.Insert(child)
			next = append(next, children(child)...)
		}
	}
	return names
}

// tree reads the links between namespaces, from the cache or from the server.
type tree struct {
	*cache.Cache[*namespace] // indexed by parent
	server                   client.Reader
}

func (t tree) cachedLineage(name string) []string {
	names, _ := lineage(name, func(name string) (*namespace, error) { return t.Get("", name), nil })
	return names
}

// live returns nil when there is no such namespace.
func (t tree) live(ctx context.Context, name string) (*namespace, error) {
	ns := &corev1.Namespace{}
	if err := t.server.Get(ctx, client.ObjectKey{Name: name}, ns); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("read namespace %s: %w", name, err)
	} else if err == nil {
		return newNamespace(ns), nil
	}
	return nil, nil
}

// cachedSubtree walks twice, since one walk can miss a namespace that moves within the subtree meanwhile.
func (t tree) cachedSubtree(name string) sets.Set[string] {
	return subtree(name, t.Indexed).Union(subtree(name, t.Indexed))
}

// liveBelow returns the namespaces below name.
func (t tree) liveBelow(ctx context.Context, name string) ([]*namespace, error) {
	list := &corev1.NamespaceList{}
	if err := t.server.List(ctx, list, client.HasLabels{v2.LabelParent}); err != nil {
		return nil, fmt.Errorf("list namespaces: %w", err)
	}
	children := map[string][]*namespace{}
	for i := range list.Items {
		ns := newNamespace(&list.Items[i])
		children[ns.parent] = append(children[ns.parent], ns)
	}
	var below []*namespace
	for parent := range subtree(name, func(parent string) []*namespace { return children[parent] }) {
		below = append(below, children[parent]...)
	}
	return slices.DeleteFunc(below, func(ns *namespace) bool { return ns.name == name }), nil
}
