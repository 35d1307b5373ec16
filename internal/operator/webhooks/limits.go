package webhooks

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/tenancy"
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
		more, err := v.checkCounted(resource)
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

// checkCounted checks a resource that a quota counts against what the cluster serves.
func (v *validator) checkCounted(resource schema.GroupResource) (warnings []string, err error) {
	mapping, err := closestMapping(v.server.RESTMapper(), resource)
	served := mapping != nil && mapping.Resource.GroupResource() == resource
	switch {
	case err != nil && !meta.IsNoMatchError(err):
		return []string{fmt.Sprintf("spec.hard: cannot tell whether the cluster serves %s: %v", resource, err)}, nil
	case served && mapping.Scope.Name() == meta.RESTScopeNameRoot:
		return nil, deny(fmt.Errorf("spec.hard: count/%s counts nothing, since %[1]s are in no namespace", resource))
	case served && tenancy.StageOf(mapping.GroupVersionKind.GroupKind()) == tenancy.StageRestrictions:
		return []string{fmt.Sprintf("spec.hard: copies count as %s too, so a tenant who uses up that limit "+
			"can keep an inherited %s out of a namespace", resource, mapping.GroupVersionKind.Kind)}, nil
	case served:
		return nil, nil
	}
	remedy := "after count/, write the name that 'kubectl api-resources -o name' prints"
	if mapping != nil {
		remedy = fmt.Sprintf("did you mean count/%s?", mapping.Resource.GroupResource())
	}
	unserved := fmt.Errorf("spec.hard: the cluster does not serve %s, so nothing of it is counted; %s",
		resource, remedy)
	// A CRD may be installed after its quota, but only in a group that has a dot.
	if strings.Contains(resource.Group, ".") {
		return []string{unserved.Error()}, nil
	}
	return nil, deny(unserved)
}

// closestMapping returns that of the resource itself or else of one that kubectl would take it for, as it does with
// a singular or a name without its group.
func closestMapping(mapper meta.RESTMapper, resource schema.GroupResource) (closest *meta.RESTMapping, _ error) {
	kinds, err := mapper.KindsFor(resource.WithVersion(""))
	for _, kind := range kinds {
		mapping, err := mapper.RESTMapping(kind.GroupKind(), kind.Version)
		if err != nil {
			return nil, err
		}
		if closest == nil || mapping.Resource.GroupResource() == resource {
			closest = mapping
		}
	}
	return closest, err
}
