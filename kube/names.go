package kube

import (
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pando-k8s/pando/internal/text/suggest"
)

const nounSubresource = "subresource"

// scope is a group, or one version of it.
type scope struct{ group, version string }

func (s scope) contains(gv schema.GroupVersion) bool {
	return gv.Group == s.group && (s.version == "" || gv.Version == s.version)
}

// nameLookup is a resource as a user names it.
type nameLookup struct {
	text        string
	word        string  // the kind, plural, singular or short name
	scopes      []scope // the ways to read the qualifier; none without one
	subresource string
}

func parseName(text string) nameLookup {
	q := nameLookup{text: text}
	parts := strings.Split(strings.ToLower(text), "/")
	switch {
	case len(parts) > 1 && isVersion(parts[0]):
		q.scopes, parts = []scope{{version: parts[0]}}, parts[1:]
	case len(parts) > 2 && isVersion(parts[1]):
		q.scopes, parts = []scope{{group: parts[0], version: parts[1]}}, parts[2:]
	}
	q.word, q.subresource = parts[0], strings.Join(parts[1:], "/")
	if word, qualifier, ok := strings.Cut(q.word, "."); ok && q.scopes == nil {
		// "a.b.c" is resource a of group b.c, or of version b of group c.
		version, group, _ := strings.Cut(qualifier, ".")
		q.word, q.scopes = word, []scope{{group: qualifier}, {group: group, version: version}}
	}
	return q
}

func isVersion(s string) bool {
	return len(s) > 1 && s[0] == 'v' && s[1] >= '0' && s[1] <= '9' && !strings.Contains(s, ".")
}

func (q nameLookup) concerns(gv schema.GroupVersion) bool {
	return q.scopes == nil || slices.ContainsFunc(q.scopes, func(s scope) bool { return s.contains(gv) })
}

func (q nameLookup) exact() schema.GroupVersion {
	if n := len(q.scopes); n > 0 && isVersion(q.scopes[n-1].version) {
		return schema.GroupVersion{Group: q.scopes[n-1].group, Version: q.scopes[n-1].version}
	}
	return schema.GroupVersion{}
}

func (q nameLookup) answer(cat *catalog) (Resource, bool, error) {
	parents, certain := q.bestMatches(cat, q.word), true
	if item, ok := strings.CutSuffix(q.word, "list"); ok && len(parents) == 0 && !q.mayBeHidden(cat) {
		otherKind := func(r Resource) bool { return !strings.EqualFold(r.Kind, item) }
		parents = slices.DeleteFunc(q.bestMatches(cat, item), otherKind)
		certain = false // A kind of that name may have appeared since.
	}
	switch {
	case len(parents) == 0:
		return Resource{}, false, &UnknownError{Name: q.text, Suggestions: nearestResources(cat, q.word)}
	case len(parents) > 1:
		return Resource{}, false, &AmbiguousError{Name: q.text, Candidates: parents}
	}

	r, err := q.within(cat, parents[0])
	return r, certain, err
}

// within returns parent itself, or the subresource of it that q names.
func (q nameLookup) within(cat *catalog, parent Resource) (Resource, error) {
	var others []string
	for r := range cat.resources(scope{parent.Group, parent.Version}.contains) {
		switch {
		case r.Plural != parent.Plural:
		case strings.EqualFold(r.Subresource, q.subresource):
			return r.clone(), nil
		case r.Subresource != "":
			others = append(others, r.String())
		}
	}
	lastPart := func(name string) []string { return []string{path.Base(name)} }
	if near := suggest.BySpelling(q.subresource, others, lastPart); len(near) > 0 {
		others = near
	}
	return Resource{}, &UnknownError{Name: q.text, Suggestions: others, noun: nounSubresource}
}

// mayBeHidden reports whether the group that the name gives has a part that did not answer.
func (q nameLookup) mayBeHidden(cat *catalog) bool {
	return q.scopes != nil && len(cat.inState(q.concerns, apiUnread, apiFailing)) > 0
}

// bestMatches returns the resources that word names best, each in its preferred version.
func (q nameLookup) bestMatches(cat *catalog, word string) []Resource {
	var matches []Resource
	best := 0
	for r := range cat.resources(q.concerns) {
		if r.Subresource != "" && (r.Kind != "" || q.subresource == "") {
			continue // Its parent is matched instead.
		}
		score := matchScore(r, word)
		if score > best {
			best, matches = score, nil
		}
		sameResource := func(o Resource) bool { return o.Group == r.Group && o.Plural == r.Plural }
		if score == best && score > 0 && !slices.ContainsFunc(matches, sameResource) {
			matches = append(matches, r.clone())
		}
	}
	return matches
}

// matchScore scores how well word names r: by group first, then a full name over a short one. Zero is no match.
func matchScore(r *Resource, word string) int {
	switch {
	case word == "":
		return 0
	case word == r.Plural || word == r.Singular || strings.EqualFold(word, r.Kind):
		return 2*precedence(r.Group) + 2
	case slices.Contains(r.ShortNames, word):
		return 2*precedence(r.Group) + 1
	default:
		return 0
	}
}

// precedence ranks the core group above the other built-in ones, and those above the rest.
func precedence(group string) int {
	switch {
	case group == "":
		return 2
	case IsBuiltInGroup(group):
		return 1
	default:
		return 0
	}
}

// IsBuiltInGroup reports whether kube-apiserver itself serves a group. The suffix k8s.io does not
// tell: CRDs such as the Gateway API's have it too.
func IsBuiltInGroup(group string) bool {
	switch group {
	case "", "apps", "autoscaling", "batch", "extensions", "policy",
		"admissionregistration.k8s.io", "apiextensions.k8s.io", "apiregistration.k8s.io", "authentication.k8s.io",
		"authorization.k8s.io", "certificates.k8s.io", "coordination.k8s.io", "discovery.k8s.io", "events.k8s.io",
		"flowcontrol.apiserver.k8s.io", "internal.apiserver.k8s.io", "networking.k8s.io", "node.k8s.io",
		"rbac.authorization.k8s.io", "resource.k8s.io", "scheduling.k8s.io", "storage.k8s.io",
		"storagemigration.k8s.io":
		return true
	default:
		return false
	}
}
