package hnc

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Mode says which objects of a resource HNC copies. With any but these, it copies none.
type Mode string

const (
	// modePropagate copies every object that does not opt out.
	modePropagate Mode = "Propagate"
	// modeAllow copies the objects that opt in.
	modeAllow Mode = "AllowPropagate"
)

// Resource is an entry of the HNCConfiguration.
type Resource struct {
	Group    string `json:"group"`
	Resource string `json:"resource"`
	Mode     Mode   `json:"mode"`
	// Kind is what the cluster serves as that namespaced resource, or empty if it has none. The caller sets it.
	Kind schema.GroupVersionKind `json:"-"`
}

// GroupResource names r.
func (r Resource) GroupResource() schema.GroupResource {
	return schema.GroupResource{Group: r.Group, Resource: r.Resource}
}

// Propagated returns the resources that HNC copies. Roles and RoleBindings always are, whatever the configuration
// says, and of two entries for one resource the first counts.
func Propagated(configurations []Configuration) []Resource {
	all := []Resource{{Group: rbacv1.GroupName, Resource: "roles"}, {Group: rbacv1.GroupName, Resource: "rolebindings"}}
	for _, configuration := range configurations {
		if configuration.Name == configurationName {
			all = append(all, configuration.Spec.Resources...)
		}
	}
	var propagated []Resource
	for i, r := range all {
		if r.Mode == "" {
			r.Mode = modePropagate
		}
		same := func(other Resource) bool { return other.GroupResource() == r.GroupResource() }
		if (r.Mode == modePropagate || r.Mode == modeAllow) && !slices.ContainsFunc(all[:i], same) {
			propagated = append(propagated, r)
		}
	}
	return propagated
}
