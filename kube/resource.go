package kube

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Resource is a resource or a subresource as discovery describes it. One built by hand
// needs only Group, Version, Kind, Plural and Namespaced.
type Resource struct {
	Group, Version string
	// Kind, Plural and Singular name the parent when this is a subresource.
	Kind, Plural, Singular string
	ShortNames             []string
	// Verbs are what the server allows. If there are none, every verb is tried.
	Verbs      []string
	Namespaced bool
	// Subresource is empty for the resource itself.
	Subresource string
	// Body is the kind that is sent and received: autoscaling/v1 Scale for deployments/scale.
	Body schema.GroupVersionKind
}

// String returns a name that [Client.Resolve] accepts, such as "deployments.apps/scale".
func (r Resource) String() string {
	name := schema.GroupResource{Group: r.Group, Resource: r.Plural}.String()
	if r.Subresource != "" {
		name += "/" + r.Subresource
	}
	return name
}

// GroupVersionKind returns the kind of the resource's objects; for a subresource, of its parent's.
func (r Resource) GroupVersionKind() schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: r.Group, Version: r.Version, Kind: r.Kind}
}

// Ref names one object, or a subresource of one. Namespace is ignored unless the resource is namespaced.
type Ref struct {
	Resource        Resource
	Namespace, Name string
}

// bodyKind is empty for a hand-built subresource that does not state it.
func (r Resource) bodyKind() schema.GroupVersionKind {
	if r.Body.Empty() && r.Subresource == "" {
		return r.GroupVersionKind()
	}
	return r.Body
}

// checkVerb refuses a verb that discovery does not list, as the server would but more helpfully.
func (r Resource) checkVerb(verb string) error {
	if len(r.Verbs) == 0 || slices.Contains(r.Verbs, verb) {
		return nil
	}
	supported := strings.Join(slices.Sorted(slices.Values(r.Verbs)), ", ")
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status:  metav1.StatusFailure,
		Code:    http.StatusMethodNotAllowed,
		Reason:  metav1.StatusReasonMethodNotAllowed,
		Message: fmt.Sprintf("%s does not support %s; it supports %s", r, verb, supported),
	}}
}

// collectionPath is the path of r's objects in namespace, or in all of them if that is empty.
func (r Resource) collectionPath(namespace string) (string, error) {
	path, err := groupVersionPath(schema.GroupVersion{Group: r.Group, Version: r.Version})
	if err == nil && r.Namespaced && namespace != "" {
		path, err = appendSegment(path+"/namespaces", "namespace", namespace)
	}
	if err != nil {
		return "", err
	}
	return appendSegment(path, "resource", r.Plural)
}

// path is where a request with this verb goes.
func (ref Ref) path(verb string) (string, error) {
	r := ref.Resource
	if err := r.checkVerb(verb); err != nil {
		return "", err
	}
	if r.Namespaced && ref.Namespace == "" {
		return "", fmt.Errorf("%s %s %q: a namespace is required", verb, r, ref.Name)
	}
	path, err := r.collectionPath(ref.Namespace)
	if err == nil && (verb != "create" || r.Subresource != "") {
		path, err = appendSegment(path, "name", ref.Name)
	}
	if err == nil && r.Subresource != "" {
		path, err = appendSegment(path, "subresource", r.Subresource)
	}
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", verb, r, err)
	}
	return path, nil
}

func groupVersionPath(gv schema.GroupVersion) (string, error) {
	if gv.Group == "" {
		return appendSegment("/api", "version", gv.Version)
	}
	path, err := appendSegment("/apis", "group", gv.Group)
	if err != nil {
		return "", err
	}
	return appendSegment(path, "version", gv.Version)
}

// appendSegment refuses what could lead to another path even when escaped. No object has such a name.
func appendSegment(path, what, segment string) (string, error) {
	switch {
	case segment == "":
		return "", fmt.Errorf("a %s is required", what)
	case segment == "." || segment == ".." || strings.ContainsAny(segment, "/%"):
		return "", fmt.Errorf(`invalid %s %q: it may not be "." or "..", or contain "/" or "%%"`, what, segment)
	default:
		return path + "/" + segment, nil
	}
}
