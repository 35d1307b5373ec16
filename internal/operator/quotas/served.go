package quotas

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pando-k8s/pando/internal/text/shorten"
)

// CheckServed compares a resource that a quota counts with what the cluster serves.
// It fails for one that can never be counted, and warns of one that cannot be yet.
func CheckServed(mapper meta.RESTMapper, resource schema.GroupResource) (warning string, err error) {
	mapping, err := closestMapping(mapper, resource)
	served := mapping != nil && mapping.Resource.GroupResource() == resource
	switch {
	case err != nil && !meta.IsNoMatchError(err):
		return fmt.Sprintf("spec.hard: cannot tell whether the cluster serves %s: %v", resource, err), nil
	case served && mapping.Scope.Name() == meta.RESTScopeNameRoot:
		return "", fmt.Errorf("spec.hard: count/%s counts nothing, since %[1]s are in no namespace", resource)
	case served:
		return "", nil
	}
	remedy := "after count/, write the name that 'kubectl api-resources -o name' prints"
	if mapping != nil {
		remedy = fmt.Sprintf("did you mean count/%s?", mapping.Resource.GroupResource())
	}
	unserved := fmt.Errorf("spec.hard: the cluster does not serve %s, so nothing of it is counted; %s",
		resource, remedy)
	// A CRD may be installed after its quota, but only in a group that has a dot.
	if strings.Contains(resource.Group, ".") {
		return unserved.Error(), nil
	}
	return "", unserved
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

// NotGranted says that the operator may not read resources that a quota counts, and how to let it.
func NotGranted(resources ...string) string {
	return "the operator may not list " + shorten.List(resources) + "; an admin must run 'pando install' again, " +
		"which grants that, or bind the operator a ClusterRole with get, list and watch on them"
}
