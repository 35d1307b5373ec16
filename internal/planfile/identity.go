package planfile

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/kube"
)

func get(ctx context.Context, client *kube.Client, id apply.ObjectID) (*unstructured.Unstructured, error) {
	resource, err := client.ResolveKind(ctx, schema.FromAPIVersionAndKind(id.APIVersion, id.Kind))
	if err != nil {
		return nil, err
	}
	return client.Get(ctx, kube.Ref{Resource: resource, Namespace: id.Namespace, Name: id.Name})
}

// anchorCandidates lists objects that outlast a run, the most lasting first. There are several, since whoever
// applies a plan may have other rights than whoever made it, and either may be confined to a namespace.
func anchorCandidates(namespace string, changes []apply.Change) []apply.ObjectID {
	const maxNamespaces = 3
	namespaces := []string{namespace}
	for _, c := range changes {
		if ns := c.Object.Namespace; ns != "" && len(namespaces) < maxNamespaces && !slices.Contains(namespaces, ns) {
			namespaces = append(namespaces, ns)
		}
	}
	ids := []apply.ObjectID{{APIVersion: "v1", Kind: "Namespace", Name: "kube-system"}}
	for _, ns := range namespaces {
		ids = append(ids, apply.ObjectID{APIVersion: "v1", Kind: "Namespace", Name: ns},
			apply.ObjectID{APIVersion: "v1", Kind: "ServiceAccount", Namespace: ns, Name: "default"},
			apply.ObjectID{APIVersion: "v1", Kind: "ConfigMap", Namespace: ns, Name: "kube-root-ca.crt"})
	}
	stays := func(c apply.Change) bool {
		return (c.Action == apply.Unchanged || c.Action == apply.Update) && publicID(c.Object) == c.Object
	}
	if i := slices.IndexFunc(changes, stays); i >= 0 {
		ids = append(ids, changes[i].Object)
	}
	return ids
}

// identify returns a new target that is anchored in each candidate that the user can read.
func identify(ctx context.Context, client *kube.Client, candidates []apply.ObjectID) (target, key, error) {
	t, k := newTarget()
	for _, id := range candidates {
		switch live, err := get(ctx, client, id); {
		case apierrors.IsForbidden(err), apierrors.IsNotFound(err):
		case err != nil:
			return t, nil, fmt.Errorf("identify the cluster by %s: %w", id, err)
		default:
			t.add(anchor{Object: id}, string(live.GetUID()), k)
		}
	}
	if len(t.Anchors) == 0 {
		return t, nil, cannotIdentify(candidates)
	}
	return t, k, nil
}

// recognize returns the key if this is the plan's cluster. The first anchor that the user may read decides.
func (t target) recognize(ctx context.Context, client *kube.Client) (key, error) {
	var forbidden []apply.ObjectID
	for _, a := range t.Anchors {
		switch live, err := get(ctx, client, a.Object); {
		case apierrors.IsForbidden(err):
			forbidden = append(forbidden, a.Object)
		case apierrors.IsNotFound(err):
			return nil, mismatch(fmt.Sprintf("it was made for another cluster: this one has no %s", a.Object))
		case err != nil:
			return nil, fmt.Errorf("identify the cluster by %s: %w", a.Object, err)
		default:
			if k := t.unlock(a, string(live.GetUID())); k != nil {
				return k, nil
			}
			return nil, mismatch(fmt.Sprintf("it was made for another cluster: %s has another UID here", a.Object))
		}
	}
	return nil, cannotIdentify(forbidden)
}

func cannotIdentify(candidates []apply.ObjectID) error {
	list := ""
	for _, id := range candidates {
		list += "\n  " + id.String()
	}
	return fmt.Errorf("a plan identifies its cluster by an object's UID, so you need the right to get one of:%s", list)
}
