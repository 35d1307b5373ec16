package nsclient

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/tenancy"
	"github.com/pando-k8s/pando/kube"
)

// inventory is the objects of one kind in some namespaces, as tenancy.Objects.
type inventory struct {
	rules *tenancy.Rules
	kind  schema.GroupKind
	// byNamespace lacks the namespaces in which the user may not list the kind.
	byNamespace map[string]map[string]*unstructured.Unstructured
	// top is a namespace whose copies count as sources, since nothing above it is known.
	top string
}

func (inv inventory) readable(namespace string) bool { return inv.byNamespace[namespace] != nil }

func (inv inventory) Object(namespace, name string) *tenancy.Object {
	u := inv.byNamespace[namespace][name]
	if u == nil {
		return nil
	}
	if namespace == inv.top {
		u = u.DeepCopy()
		u.SetManagedFields(nil)
		unstructured.RemoveNestedField(u.Object, "metadata", "annotations", v2.AnnotationFrom)
	}
	o, _ := inv.rules.NewObject(u, nil) // what was decoded from JSON can be encoded again
	return o
}

func (inv inventory) Propagating(namespace string) []*tenancy.Object {
	var propagating []*tenancy.Object
	for name := range inv.byNamespace[namespace] {
		if o := inv.Object(namespace, name); o.Propagates() {
			propagating = append(propagating, o)
		}
	}
	return propagating
}

// visiblePart returns the end of lineage that the user may read without a gap, and inv with its top set to match.
func (inv inventory) visiblePart(lineage []*tenancy.Namespace) (inventory, []*tenancy.Namespace) {
	first := len(lineage)
	for first > 0 && inv.readable(lineage[first-1].Name) {
		first--
	}
	if first < len(lineage) && lineage[first].Upstream() != "" {
		inv.top = lineage[first].Name
	}
	return inv, lineage[first:]
}

// maySkipTop reports whether a copy that seems to have no source may have one above top, which passes over top.
func (inv inventory) maySkipTop(step tenancy.Step) bool {
	return inv.top != "" && step.Action == tenancy.Delete && step.Live.Annotations[v2.AnnotationSelect] != ""
}

// from returns the from annotation of an object.
func (inv inventory) from(o *tenancy.Object) string {
	return inv.byNamespace[o.Namespace][o.Name].GetAnnotations()[v2.AnnotationFrom]
}

// watchedResources leaves out the kinds that the cluster does not serve.
func (c *Client) watchedResources(ctx context.Context, rules *tenancy.Rules) ([]kube.Resource, error) {
	var resources []kube.Resource
	for _, kind := range rules.Kinds() {
		resource, err := c.kube.ResolveKind(ctx, kind)
		if _, unknown := errors.AsType[*kube.UnknownError](err); unknown {
			continue
		}
		if err != nil {
			return nil, err
		}
		resources = append(resources, resource)
	}
	return resources, nil
}

// isContent reports whether users keep objects of a resource in their namespaces.
func isContent(r kube.Resource) bool {
	derived := r.Kind == "Event" || r.Kind == "Endpoints"
	deletable := slices.Contains(r.Verbs, "list") && slices.Contains(r.Verbs, "delete")
	return !derived && r.Namespaced && r.Subresource == "" && deletable
}

// listObjects lists each resource in each namespace.
func (c *Client) listObjects(
	ctx context.Context, rules *tenancy.Rules, resources []kube.Resource, namespaces []*tenancy.Namespace,
	metadataOnly bool,
) ([]inventory, error) {
	inventories := make([]inventory, len(resources))
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	for i, resource := range resources {
		inventories[i] = inventory{rules: rules, kind: resource.GroupVersionKind().GroupKind(),
			byNamespace: map[string]map[string]*unstructured.Unstructured{}}
		for _, ns := range namespaces {
			group.Go(func() error {
				objects := map[string]*unstructured.Unstructured{}
				opts := kube.ListOptions{Namespace: ns.Name, MetadataOnly: metadataOnly,
					OnWarning: func(string) {}} // the user has not asked for a deprecated kind
				for u, err := range c.kube.List(ctx, resource, opts) {
					if apierrors.IsForbidden(err) {
						return nil
					}
					if apierrors.IsNotFound(err) {
						break // the kind has just gone
					}
					if err != nil {
						return err
					}
					objects[u.GetName()] = u
				}
				mu.Lock()
				defer mu.Unlock()
				inventories[i].byNamespace[ns.Name] = objects
				return nil
			})
		}
	}
	return inventories, group.Wait()
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
