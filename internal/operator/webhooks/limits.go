package webhooks

import (
	"context"
	"fmt"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/operator/quotas"
	"github.com/pando-k8s/pando/internal/tenancy/quota"
)

// validateQuota denies a limit that can never count anything, and warns of one that may not do what it seems to.
func (v *validator) validateQuota(ctx context.Context, req admission.Request) (warnings []string, err error) {
	old, q, err := decodeChange[v1alpha1.SubtreeQuota](req)
	if err != nil {
		return nil, deny(err) // the schema lets through some amounts that cannot be read, such as 1e1.5
	}
	if err := quota.Validate(q); err != nil {
		return nil, deny(err)
	}
	before := quota.Resources(old)
	for _, resource := range quota.Resources(q) {
		if slices.Contains(before, resource) {
			continue
		}
		more, err := v.checkCounted(ctx, resource)
		if err != nil {
			return nil, err
		}
		warnings = append(warnings, more...)
	}
	ns, err := v.newHierarchy().load(ctx, req.Namespace)
	if ns != nil && ns.Type() == v2.TypeTemplate {
		warnings = append(warnings, fmt.Sprintf("%s is a template, so a SubtreeQuota in it limits none of the "+
			"namespaces that inherit from it; put one in each root", ns.Name))
	}
	return warnings, err
}

// checkCounted checks a resource that a quota counts against what the cluster serves, and the operator may read.
func (v *validator) checkCounted(ctx context.Context, resource schema.GroupResource) (warnings []string, err error) {
	switch warning, err := quotas.CheckServed(v.server.RESTMapper(), resource); {
	case err != nil:
		return nil, deny(err)
	case warning != "":
		return []string{warning}, nil
	}
	review := &authorizationv1.SelfSubjectAccessReview{}
	review.Spec.ResourceAttributes = &attributes{Verb: "list", Group: resource.Group, Resource: resource.Resource}
	if err := v.server.Create(ctx, review); err != nil {
		return nil, fmt.Errorf("check whether the operator may list %s: %w", resource, err)
	}
	if review.Status.Allowed {
		return nil, nil
	}
	return []string{fmt.Sprintf("spec.hard: new %s are refused until they can be counted: %s",
		resource, quotas.NotGranted(resource.String()))}, nil
}
