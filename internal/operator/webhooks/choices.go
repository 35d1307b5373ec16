package webhooks

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/tenancy"
)

// authorizeChoices keeps somebody who may change a namespace from making an exception for it: by a grant,
// by a label that a selector above goes by, or by bringing either along from elsewhere.
func (v *validator) authorizeChoices(
	ctx context.Context, user authenticationv1.UserInfo, rules *tenancy.Rules, namespaces *hierarchy,
	old, ns *tenancy.Namespace,
) error {
	granted := old.Grants() != ns.Grants()
	joins := tenancy.Relinked(old, ns) && ns.Upstream() != ""
	if !granted && !joins && len(rules.Choices(namespaces, old, ns)) == 0 {
		return nil
	}
	// The review names no namespace, so that no RoleBinding in a tenant's own namespace can allow it.
	if admin, err := v.allowed(ctx, user, attributes{Verb: "exempt", Resource: "namespaces"}); admin || err != nil {
		return err
	}
	const needsAdmin = "that requires the verb exempt on namespaces, in the whole cluster"
	if granted {
		return deny(fmt.Errorf("%s may not change %s or %s: %s",
			user.Username, v2.LabelTrustedName, v2.AnnotationLabelExceptions, needsAdmin))
	}
	if joins {
		if err := namespaces.loadMoved(ctx, old); err != nil {
			return err
		}
		for _, moved := range append(tenancy.Descendants(namespaces, ns.Name), ns) {
			if moved.Grants() != (tenancy.Grants{}) {
				return deny(fmt.Errorf("%s may not move %s, which has %s or %s: %s",
					user.Username, moved.Name, v2.LabelTrustedName, v2.AnnotationLabelExceptions, needsAdmin))
			}
		}
	}
	return v.authorizeEachKind(ctx, user, rules, rules.Choices(namespaces, old, ns))
}

// authorizeEachKind checks all kinds at once, since each takes a list for every level above, and admission has
// only ten seconds.
func (v *validator) authorizeEachKind(
	ctx context.Context, user authenticationv1.UserInfo, rules *tenancy.Rules, choices []tenancy.Choice,
) error {
	kinds := rules.Kinds()
	errs := make([]error, len(kinds))
	var group sync.WaitGroup
	for i, kind := range kinds {
		if !tenancy.Guarded(kind.GroupKind()) {
			continue
		}
		group.Go(func() {
			for j := 0; j < len(choices) && errs[i] == nil; j++ {
				errs[i] = v.authorizeChoice(ctx, user, rules, kind, choices[j])
			}
		})
	}
	group.Wait()
	return cmp.Or(errs...)
}

// authorizeChoice requires permission to update each source of a kind whose selector goes by the chosen labels.
func (v *validator) authorizeChoice(
	ctx context.Context, user authenticationv1.UserInfo, rules *tenancy.Rules, kind schema.GroupVersionKind,
	choice tenancy.Choice,
) error {
	sources := &metav1.PartialObjectMetadataList{}
	sources.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	err := v.server.List(ctx, sources, client.InNamespace(choice.Above))
	if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return nil // the operator copies nothing of this kind
	}
	if err != nil {
		return fmt.Errorf("list the sources of kind %s in %s: %w", kind.Kind, choice.Above, err)
	}
	for _, source := range sources.Items {
		key, uses := rules.SelectorUses(kind.GroupKind(), source.Annotations, choice)
		if !uses {
			continue
		}
		mapping, err := v.server.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
		if err != nil {
			return err
		}
		reason := fmt.Errorf("%s may not choose the label %s for %s: "+
			"a source of kind %s in %s selects namespaces by it, so that requires permission to update the source",
			user.Username, key, choice.Namespace, kind.Kind, choice.Above)
		err = v.require(ctx, user, reason, attributes{
			Verb: "update", Group: kind.Group, Resource: mapping.Resource.Resource,
			Namespace: choice.Above, Name: source.Name,
		})
		if err != nil {
			return err
		}
	}
	return nil
}
