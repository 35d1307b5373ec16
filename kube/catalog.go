package kube

import (
	"encoding/json"
	"iter"
	"slices"
	"strings"

	apidiscovery "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// catalog is what a server offers. It is never changed once shared.
type catalog struct {
	Core   section `json:"core"`   // from /api
	Groups section `json:"groups"` // from /apis

	fromDisk bool
}

type section struct {
	ETag string `json:"etag,omitempty"`
	// APIs are in the server's order, so a group's preferred version comes first.
	APIs []api `json:"apis"`
}

// api is one version of one group.
type api struct {
	Name      schema.GroupVersion `json:"name"`
	State     apiState            `json:"state"`
	Resources []Resource          `json:"resources,omitempty"`
}

type apiState string

const (
	apiRead    apiState = "read"
	apiUnread  apiState = "unread" // listed, but its document has not arrived
	apiFailing apiState = "failing"
	apiAbsent  apiState = "absent"
)

func (c *catalog) apis() iter.Seq[*api] {
	return func(yield func(*api) bool) {
		for _, s := range []*section{&c.Core, &c.Groups} {
			for i := range s.APIs {
				if !yield(&s.APIs[i]) {
					return
				}
			}
		}
	}
}

// resources yields the resources and subresources of the APIs in scope.
func (c *catalog) resources(inScope func(schema.GroupVersion) bool) iter.Seq[*Resource] {
	return func(yield func(*Resource) bool) {
		for a := range c.apis() {
			if !inScope(a.Name) {
				continue
			}
			for i := range a.Resources {
				if !yield(&a.Resources[i]) {
					return
				}
			}
		}
	}
}

func everyAPI(schema.GroupVersion) bool { return true }

// inState returns the APIs in scope that are in one of the states.
func (c *catalog) inState(inScope func(schema.GroupVersion) bool, states ...apiState) []schema.GroupVersion {
	var names []schema.GroupVersion
	for a := range c.apis() {
		if slices.Contains(states, a.State) && inScope(a.Name) {
			names = append(names, a.Name)
		}
	}
	return names
}

// unreadAhead returns the unread APIs in scope that a lookup would prefer to r's, so that what a name means never
// depends on which group answered first.
func (c *catalog) unreadAhead(inScope func(schema.GroupVersion) bool, r Resource) []schema.GroupVersion {
	var names []schema.GroupVersion
	passed := false
	for a := range c.apis() {
		passed = passed || a.Name.Group == r.Group && a.Name.Version == r.Version
		preferred := precedence(a.Name.Group) > precedence(r.Group) || a.Name.Group == r.Group && !passed
		if a.State == apiUnread && inScope(a.Name) && preferred {
			names = append(names, a.Name)
		}
	}
	return names
}

// with returns a copy in which update replaces what was known of that API.
func (c *catalog) with(update api) *catalog {
	next := *c
	s := &next.Groups
	if update.Name.Group == "" {
		s = &next.Core
	}
	i := slices.IndexFunc(s.APIs, func(a api) bool { return a.Name == update.Name })
	if i < 0 && update.State == apiAbsent || i >= 0 && update.State == apiFailing && s.APIs[i].State == apiFailing {
		return c
	}
	s.ETag, s.APIs = "", slices.Clone(s.APIs) // The ETag does not describe the changed copy.
	if i < 0 {
		s.APIs = append(s.APIs, update)
	} else {
		s.APIs[i] = update
	}
	return &next
}

// parseRoot reads /api or /apis, aggregated or not.
func parseRoot(data []byte) ([]api, error) {
	var root struct {
		Kind     string                           `json:"kind"`
		Items    []apidiscovery.APIGroupDiscovery `json:"items"`
		Versions []string                         `json:"versions"`
		Groups   []metav1.APIGroup                `json:"groups"`
	}
	kinds := []string{"APIGroupDiscoveryList", "APIVersions", "APIGroupList"}
	if json.Unmarshal(data, &root) != nil || !slices.Contains(kinds, root.Kind) {
		return nil, errMalformed
	}
	var apis []api
	for _, group := range root.Items {
		for _, version := range group.Versions {
			apis = append(apis, aggregatedAPI(group.Name, version))
		}
	}
	for _, version := range root.Versions {
		apis = append(apis, api{Name: schema.GroupVersion{Version: version}, State: apiUnread})
	}
	for _, group := range root.Groups {
		first := len(apis)
		for _, v := range group.Versions {
			at := len(apis)
			if v.Version == group.PreferredVersion.Version {
				at = first
			}
			name := schema.GroupVersion{Group: group.Name, Version: v.Version}
			apis = slices.Insert(apis, at, api{Name: name, State: apiUnread})
		}
	}
	return apis, nil
}

func aggregatedAPI(group string, version apidiscovery.APIVersionDiscovery) api {
	name := schema.GroupVersion{Group: group, Version: version.Version}
	if version.Freshness == apidiscovery.DiscoveryFreshnessStale {
		return api{Name: name, State: apiFailing}
	}
	var entries []metav1.APIResource
	for _, r := range version.Resources {
		add := func(path string, kind *metav1.GroupVersionKind, verbs []string) {
			if kind != nil && kind.Kind != "" {
				entries = append(entries, metav1.APIResource{
					Name: path, SingularName: r.SingularResource, ShortNames: r.ShortNames, Verbs: verbs,
					Namespaced: r.Scope == apidiscovery.ScopeNamespace,
					Group:      kind.Group, Version: kind.Version, Kind: kind.Kind,
				})
			}
		}
		add(r.Resource, r.ResponseKind, r.Verbs)
		for _, sub := range r.Subresources {
			add(r.Resource+"/"+sub.Subresource, sub.ResponseKind, sub.Verbs)
		}
	}
	return newAPI(name, entries)
}

func newAPI(name schema.GroupVersion, entries []metav1.APIResource) api {
	parents := map[string]metav1.APIResource{}
	for _, e := range entries {
		parents[e.Name] = e
	}
	a := api{Name: name, State: apiRead}
	for _, e := range entries {
		plural, subresource, _ := strings.Cut(e.Name, "/")
		parent := parents[plural] // Some aggregated APIs serve a subresource and not its parent.
		r := Resource{
			Group: name.Group, Version: name.Version, Kind: parent.Kind, Plural: plural, Singular: parent.SingularName,
			ShortNames: parent.ShortNames, Verbs: e.Verbs, Namespaced: e.Namespaced, Subresource: subresource,
			Body: name.WithKind(e.Kind),
		}
		if r.Singular == "" {
			r.Singular = strings.ToLower(r.Kind)
		}
		if e.Version != "" {
			r.Body.Group, r.Body.Version = e.Group, e.Version
		}
		a.Resources = append(a.Resources, r)
	}
	return a
}

// clone returns a copy that the caller may change.
func (r *Resource) clone() Resource {
	own := *r
	own.ShortNames, own.Verbs = slices.Clone(r.ShortNames), slices.Clone(r.Verbs)
	return own
}
