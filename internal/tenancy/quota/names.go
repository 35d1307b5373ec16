package quota

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/pando-k8s/pando/api/v1alpha1"
	operator "github.com/pando-k8s/pando/internal/operator/names"
)

// The resources of which more than the number is limited.
var (
	pods           = schema.GroupResource{Resource: "pods"}
	services       = schema.GroupResource{Resource: "services"}
	volumeClaims   = schema.GroupResource{Resource: "persistentvolumeclaims"}
	resourceClaims = schema.GroupResource{Group: "resource.k8s.io", Resource: "resourceclaims"}
)

const (
	countPrefix = "count/"
	// perStorageClass stands between the name of a class and what is limited in it.
	perStorageClass = ".storageclass.storage.k8s.io/"
)

// ResourceOf returns the resource whose objects count towards a limit. It is false for a name that counts nothing.
func ResourceOf(limit corev1.ResourceName) (schema.GroupResource, bool) {
	name := string(limit)
	if counted, ok := strings.CutPrefix(name, countPrefix); ok {
		resource := schema.ParseGroupResource(counted)
		// As in a ResourceQuota, Events are not counted. The other two are never stored.
		uncounted := []string{"events", "events.events.k8s.io", "bindings",
			"localsubjectaccessreviews.authorization.k8s.io"}
		return resource, len(validation.IsDNS1123Subdomain(counted)) == 0 && !slices.Contains(uncounted, counted)
	}
	if _, inClass, ok := strings.Cut(name, perStorageClass); ok {
		return volumeClaims, inClass == "requests.storage" || inClass == volumeClaims.Resource
	}
	if strings.HasSuffix(name, corev1.ResourceClaimsPerClass) {
		return resourceClaims, true
	}
	switch name {
	case "pods", "services", "persistentvolumeclaims", "configmaps", "secrets", "replicationcontrollers",
		"resourcequotas":
		return schema.GroupResource{Resource: name}, true
	case "services.nodeports", "services.loadbalancers":
		return services, true
	case "requests.storage":
		return volumeClaims, true
	}
	if limited, ok := strings.CutPrefix(name, "limits."); ok {
		return pods, isCompute(limited)
	}
	requested, prefixed := strings.CutPrefix(name, corev1.DefaultResourceRequestsPrefix)
	return pods, isCompute(requested) || isHugePages(requested) || prefixed && isExtended(requested)
}

func isCompute(name string) bool {
	return name == "cpu" || name == "memory" || name == "ephemeral-storage"
}

func isHugePages(name string) bool { return strings.HasPrefix(name, corev1.ResourceHugePagesPrefix) }
func isExtended(name string) bool  { return strings.Contains(name, "/") }

// MayBePolicy reports whether objects of a resource may restrict their namespace, as those of any CRD may.
// The rest are workloads, and their data, storage, devices and addresses.
func MayBePolicy(resource schema.GroupResource) bool {
	switch resource.Group {
	case corev1.GroupName:
		return resource.Resource == "resourcequotas" || resource.Resource == "limitranges"
	case "apps", "batch", resourceClaims.Group:
		return false
	default:
		return true
	}
}

// Resources returns the resources that quotas count, in order.
func Resources(quotas ...*v1alpha1.SubtreeQuota) []schema.GroupResource {
	var resources []schema.GroupResource
	for _, q := range quotas {
		for name := range q.Spec.Hard {
			if resource, ok := ResourceOf(name); ok && !slices.Contains(resources, resource) {
				resources = append(resources, resource)
			}
		}
	}
	slices.SortFunc(resources, func(a, b schema.GroupResource) int { return cmp.Compare(a.String(), b.String()) })
	return resources
}

// Validate says why q could not be enforced as it is written.
func Validate(q *v1alpha1.SubtreeQuota) error {
	if q.Namespace == operator.Namespace || q.Namespace == "kube-system" {
		return fmt.Errorf("%s cannot have a SubtreeQuota, since its pods must start while the operator is down; "+
			"use a ResourceQuota", q.Namespace)
	}
	var problems []string
	for _, name := range names(q.Spec.Hard) {
		amount := q.Spec.Hard[name]
		if _, ok := ResourceOf(name); !ok || len(validation.IsQualifiedName(string(name))) > 0 {
			problems = append(problems, fmt.Sprintf("spec.hard: %q is nothing that a quota counts; names are such "+
				"as pods, requests.cpu, requests.example.com/gpu and count/deployments.apps", name))
		} else if amount.Sign() < 0 {
			problems = append(problems, fmt.Sprintf("spec.hard: %s is %s, and may not be negative", name, &amount))
		}
	}
	if len(problems) == 0 {
		return nil
	}
	return errors.New(strings.Join(problems, "; "))
}
