package tenants

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/tenancy"
)

// noSuchVersion makes an apply create-only: the server checks a resource version against an object that exists,
// and no namespace has this one. Without it, an apply could take over somebody else's new namespace.
const noSuchVersion = "1"

// createNamespace creates the namespace with all that it inherits, so that it never exists without its Pod Security labels.
func (p *pass) createNamespace(ctx context.Context, claim *v2.SubNamespace) (*tenancy.Problem, error) {
	ns := tenancy.SubNamespaceOf(p.name, claim.Namespace)
	ns.ResourceVersion = noSuchVersion
	// Namespaces that a deleted namesake left behind would join this tree.
	if orphans := tenancy.Children(p.forest(), p.name); len(orphans) > 0 {
		message := fmt.Sprintf("other namespaces still name %s as their parent or template; an admin must move or delete them first", p.name)
		return &tenancy.Problem{Reason: v2.ReasonConflict, Message: message}, nil
	}
	lineage, problem, err := p.lineage(ctx, ns)
	if lineage == nil {
		p.retry = true
		return problem, err
	}
	if err := p.begin(ctx, claim); err != nil {
		return nil, err
	}
	if err := p.applyMetadata(ctx, ns, p.rules.Inherit(ns, lineage[len(lineage)-2], &claim.Spec)); apierrors.IsConflict(err) {
		return nil, errStale
	} else if err != nil {
		return new(p.failed(tenancy.ReasonNamespace, "create namespace "+p.name, err)), nil
	}
	log.FromContext(ctx).Info("created the namespace", "parent", claim.Namespace)
	return nil, nil
}

// lineage returns what is above ns, or else the problem or the error.
func (p *pass) lineage(ctx context.Context, ns *tenancy.Namespace) ([]*tenancy.Namespace, *tenancy.Problem, error) {
	lineage, err := tenancy.Lineage(p.forest(), ns)
	var broken *tenancy.LinkError
	if !errors.As(err, &broken) {
		return lineage, nil, err
	}
	known := p.forest().Namespace(broken.Upstream)
	fresh, err := p.namespaces.Fetch(ctx, "", broken.Upstream)
	if err != nil {
		return nil, nil, err
	}
	if fresh != nil && (known == nil || known.ResourceVersion != fresh.ResourceVersion) {
		return nil, nil, errStale
	}
	return nil, &tenancy.Problem{Reason: tenancy.ReasonBrokenTree, Message: broken.Error()}, nil
}

// inherit brings the labels, annotations and copies of ns in step with what is above it.
// Below a broken link it changes nothing: losing a parent must not strip a namespace of its policy.
func (p *pass) inherit(ctx context.Context, ns *tenancy.Namespace) ([]tenancy.Problem, error) {
	lineage, problem, err := p.lineage(ctx, ns)
	if err != nil {
		return nil, err
	}
	if problem != nil {
		return []tenancy.Problem{*problem}, nil
	}
	var spec *v2.SubNamespaceSpec
	if claim := p.claims.Get(ns.Parent(), p.name); claim != nil {
		spec = &claim.Spec
	}
	var problems []tenancy.Problem
	if want := p.rules.Inherit(ns, p.forest().Namespace(ns.Upstream()), spec); !want.SatisfiedBy(ns.Metadata, ns.Applied) {
		err := p.applyMetadata(ctx, ns, want)
		if apierrors.IsConflict(err) {
			return nil, errStale
		}
		if err != nil {
			problems = append(problems, p.failed(tenancy.ReasonNamespace, "label namespace "+p.name, err))
		}
	}
	copyProblems, err := p.syncCopies(ctx, lineage, len(problems) == 0)
	return append(problems, copyProblems...), err
}

// applyMetadata fails with a conflict if ns has changed or gone, so it never undoes a move or a deletion.
func (p *pass) applyMetadata(ctx context.Context, ns *tenancy.Namespace, want tenancy.Metadata) error {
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
	_, err := p.namespaces.Record(p.namespaces.Client("").Apply(ctx, ns.Name, u, applyOptions()))
	return err
}

func applyOptions() metav1.ApplyOptions {
	return metav1.ApplyOptions{FieldManager: tenancy.FieldManager, Force: true}
}
