package kube

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Resolve finds a resource by its kind, plural, singular or short name, in any case. The name may
// carry a group ("deployments.apps"), a version too ("deployments.v1.apps", "pods.v1") or be
// preceded by an apiVersion ("apps/v1/Deployment"), and may end in "/subresource".
//
// A name without a group means the resource that is built into Kubernetes, if there is one, so
// installing a CRD never changes what a script does. Otherwise it must fit only one group.
//
// A name that does not resolve gives an *[UnknownError], *[UnavailableError] or *[AmbiguousError].
func (c *Client) Resolve(ctx context.Context, name string) (Resource, error) {
	return c.lookUp(ctx, parseName(name))
}

// ResolveKind finds the resource of a kind, in the preferred version if gvk has none.
// FooList gives the resource of Foo, but only if the server has no kind FooList.
//
// A kind that does not resolve gives an *[UnknownError] or *[UnavailableError].
func (c *Client) ResolveKind(ctx context.Context, gvk schema.GroupVersionKind) (Resource, error) {
	return c.lookUp(ctx, kindLookup(gvk))
}

// Subresource finds a subresource of parent.
func (c *Client) Subresource(ctx context.Context, parent Resource, name string) (Resource, error) {
	q := nameLookup{text: parent.String() + "/" + name, word: parent.Plural, subresource: name}
	q.scopes = []scope{{group: parent.Group, version: parent.Version}}
	if cached, ok := c.discovery.cachedLookupFor(parent).(nameLookup); ok && cached.subresource == "" {
		q.word, q.scopes = cached.word, cached.scopes // The parent may turn out to have moved.
	}
	return c.lookUp(ctx, q)
}

// lookup is a name or a kind to find in a catalog.
type lookup interface {
	// answer reports certain if a cached catalog is good enough for this result.
	answer(*catalog) (r Resource, certain bool, err error)
	// concerns reports whether an API could contain the result.
	concerns(schema.GroupVersion) bool
	// exact is the only API that could contain the result, or empty.
	exact() schema.GroupVersion
}

func (c *Client) lookUp(ctx context.Context, q lookup) (Resource, error) {
	if cat, usable := c.discovery.cached(); usable {
		if r, certain, err := q.answer(cat); err == nil && certain && len(apisToProbe(cat, q)) == 0 {
			if cat.fromDisk {
				c.discovery.recordCachedLookup(r, q)
			}
			return r, nil
		}
	}
	cat, err := c.refresh(ctx)
	if err != nil {
		return Resource{}, err
	}
	resolved := func(cat *catalog) bool { return len(apisToProbe(cat, q)) == 0 }
	if cat, err = c.probe(ctx, cat, apisToProbe(cat, q), resolved); err != nil {
		return Resource{}, err
	}
	r, _, err := q.answer(cat)
	if unknown, ok := errors.AsType[*UnknownError](err); ok && unknown.noun != nounSubresource {
		if unavailable := cat.inState(q.concerns, apiUnread, apiFailing); len(unavailable) > 0 {
			return Resource{}, &UnavailableError{
				Name: unknown.Name, GroupVersions: unavailable, suggestions: unknown.Suggestions,
			}
		}
	}
	return r, err
}

// apisToProbe returns the APIs whose own discovery documents could change the result that cat gives for q.
func apisToProbe(cat *catalog, q lookup) []schema.GroupVersion {
	r, _, err := q.answer(cat)
	if err == nil {
		return cat.unreadAhead(q.concerns, r)
	}
	unknown, ok := errors.AsType[*UnknownError](err)
	if !ok || unknown.noun == nounSubresource {
		builtIn := func(gv schema.GroupVersion) bool { return q.concerns(gv) && IsBuiltInGroup(gv.Group) }
		return cat.inState(builtIn, apiUnread)
	}
	// Aggregated discovery lags a little, so an API that it leaves out is requested too.
	if gv := q.exact(); !gv.Empty() && len(cat.inState(q.concerns, apiRead, apiUnread, apiFailing, apiAbsent)) == 0 {
		return []schema.GroupVersion{gv}
	}
	return cat.inState(q.concerns, apiUnread, apiFailing)
}
