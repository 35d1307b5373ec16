package tenants

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/tenancy"
)

// noSuchVersion makes an apply create-only: the server checks a resource version against an object that exists,
// and no namespace has this one. Without it, an apply could take over somebody else's new namespace.
const noSuchVersion = "1"

// createNamespace includes the inherited labels, so that the namespace never exists without its Pod Security labels.
func (r *reconciliation) createNamespace(ctx context.Context, sub *v2.SubNamespace) (*tenancy.Problem, error) {
	ns := tenancy.SubNamespaceOf(r.name, sub.Namespace)
	ns.ResourceVersion = noSuchVersion
	// The children of a deleted namespace of the same name would join this tree.
	if orphans := tenancy.Children(r.hierarchy(), r.name); len(orphans) > 0 {
		message := fmt.Sprintf("other namespaces still name %s as their parent or template; "+
			"an admin must move or delete them first", r.name)
		return &tenancy.Problem{Reason: v2.ReasonConflict, Message: message}, nil
	}
	lineage, problem, err := r.lineage(ctx, ns)
	if lineage == nil {
		r.retry = true
		return problem, err
	}
	if err := r.resetReady(ctx, sub); err != nil {
		return nil, err
	}
	_, want := r.rules.Resolve(lineage, r.specOf)
	if _, err := r.applyMetadata(ctx, ns, want); apierrors.IsConflict(err) {
		return nil, errStale
	} else if err != nil {
		return new(r.writeFailed(tenancy.ReasonNamespace, "create namespace "+r.name, err)), nil
	}
	log.FromContext(ctx).Info("created the namespace", "parent", sub.Namespace)
	return nil, nil
}

// lineage returns ns with its ancestors. It reports a broken link as a problem, once the server has confirmed it.
func (r *reconciliation) lineage(
	ctx context.Context, ns *tenancy.Namespace,
) ([]*tenancy.Namespace, *tenancy.Problem, error) {
	lineage, err := tenancy.Lineage(r.hierarchy(), ns)
	var broken *tenancy.LinkError
	if !errors.As(err, &broken) {
		return lineage, nil, err
	}
	cached := r.hierarchy().Namespace(broken.Upstream)
	fresh, err := r.namespaces.Fetch(ctx, "", broken.Upstream)
	if err != nil {
		return nil, nil, err
	}
	if fresh != nil && (cached == nil || cached.ResourceVersion != fresh.ResourceVersion) {
		return nil, nil, errStale
	}
	return nil, &tenancy.Problem{Reason: tenancy.ReasonBrokenTree, Message: broken.Error()}, nil
}

// inherit syncs the labels, annotations and copies of ns with its ancestors.
// Below a broken link it changes nothing: losing a parent must not strip a namespace of its policy.
func (r *reconciliation) inherit(ctx context.Context, ns *tenancy.Namespace) ([]tenancy.Problem, error) {
	lineage, problem, err := r.lineage(ctx, ns)
	if err != nil {
		return nil, err
	}
	if problem != nil {
		return []tenancy.Problem{*problem}, nil
	}
	var problems []tenancy.Problem
	lineage, want := r.rules.Resolve(lineage, r.specOf)
	if err := r.label(ctx, ns, want); apierrors.IsConflict(err) {
		return nil, errStale
	} else if err != nil {
		problems = append(problems, r.writeFailed(tenancy.ReasonNamespace, "label namespace "+r.name, err))
	}
	copyProblems, err := r.syncCopies(ctx, lineage, len(problems) == 0)
	return append(problems, copyProblems...), err
}

// specOf implements tenancy.Specs.
func (c *Controller) specOf(ns *tenancy.Namespace) *v2.SubNamespaceSpec {
	if sub := c.subNamespaces.Get(ns.Parent(), ns.Name); sub != nil {
		return &sub.Spec
	}
	return nil
}

// label writes what ns lacks of want, and removes the tree labels that it must not have.
func (r *reconciliation) label(ctx context.Context, ns *tenancy.Namespace, want tenancy.Metadata) (err error) {
	if !want.SatisfiedBy(ns.Metadata, ns.Applied) {
		if ns, err = r.applyMetadata(ctx, ns, want); err != nil {
			return err
		}
	}
	// An apply removes only what it owns.
	stale := map[string]*string{}
	for _, key := range r.rules.StaleTreeLabels(ns, want.Labels) {
		stale[key] = nil
	}
	if len(stale) == 0 {
		return nil
	}
	patch, err := json.Marshal(map[string]any{
		"metadata": map[string]any{"resourceVersion": ns.ResourceVersion, "labels": stale},
	})
	if err == nil {
		opts := metav1.PatchOptions{FieldManager: tenancy.FieldManager}
		_, err = r.namespaces.Record(r.namespaces.Client("").Patch(ctx, ns.Name, types.MergePatchType, patch, opts))
	}
	return err
}

// applyMetadata fails with a conflict if ns has changed or gone, so it never undoes a move or a deletion.
func (r *reconciliation) applyMetadata(
	ctx context.Context, ns *tenancy.Namespace, want tenancy.Metadata,
) (*tenancy.Namespace, error) {
	u := &unstructured.Unstructured{}
	u.SetAPIVersion("v1")
	u.SetKind("Namespace")
	u.SetName(ns.Name)
	u.SetUID(ns.UID)
	u.SetResourceVersion(ns.ResourceVersion)
	if len(want.Labels) > 0 {
		u.SetLabels(want.Labels)
	}
	if len(want.Annotations) > 0 {
		u.SetAnnotations(want.Annotations)
	}
	return r.namespaces.Record(r.namespaces.Client("").Apply(ctx, ns.Name, u, applyOptions()))
}

func applyOptions() metav1.ApplyOptions {
	return metav1.ApplyOptions{FieldManager: tenancy.FieldManager, Force: true}
}
