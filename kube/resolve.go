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
	return c.lookUp(ctx, kindQuestion(gvk))
}

// Subresource finds a subresource of parent.
func (c *Client) Subresource(ctx context.Context, parent Resource, name string) (Resource, error) {
	q := nameQuestion{text: parent.String() + "/" + name, word: parent.Plural, subresource: name}
	q.scopes = []scope{{group: parent.Group, version: parent.Version}}
	if guessed, ok := c.discovery.guessFor(parent).(nameQuestion); ok && guessed.subresource == "" {
		q.word, q.scopes = guessed.word, guessed.scopes // The parent may turn out to have moved.
	}
	return c.lookUp(ctx, q)
}

// question is something to look up in a catalog.
type question interface {
	// answer is sure if a catalog from before the call is good enough to give it.
	answer(*catalog) (r Resource, sure bool, err error)
	// concerns reports whether an API could hold the answer.
	concerns(schema.GroupVersion) bool
	// exact is the one API that could hold the answer, or empty.
	exact() schema.GroupVersion
}

func (c *Client) lookUp(ctx context.Context, q question) (Resource, error) {
	if cat, usable := c.discovery.remembered(); usable {
		if r, sure, err := q.answer(cat); err == nil && sure && len(toAsk(cat, q)) == 0 {
			if cat.fromDisk {
				c.discovery.noteGuess(r, q)
			}
			return r, nil
		}
	}
	cat, err := c.refresh(ctx)
	if err != nil {
		return Resource{}, err
	}
	if cat, err = c.probe(ctx, cat, toAsk(cat, q), func(cat *catalog) bool { return len(toAsk(cat, q)) == 0 }); err != nil {
		return Resource{}, err
	}
	r, _, err := q.answer(cat)
	if unknown, ok := errors.AsType[*UnknownError](err); ok && unknown.noun != nounSubresource {
		if silent := cat.inState(q.concerns, apiUnread, apiFailing); len(silent) > 0 {
			return Resource{}, &UnavailableError{Name: unknown.Name, GroupVersions: silent, suggestions: unknown.Suggestions}
		}
	}
	return r, err
}

// toAsk returns the APIs whose own word could change the answer that cat gives to q.
func toAsk(cat *catalog, q question) []schema.GroupVersion {
	r, _, err := q.answer(cat)
	if err == nil {
		return cat.unreadAhead(q.concerns, r)
	}
	unknown, ok := errors.AsType[*UnknownError](err)
	if !ok || unknown.noun == nounSubresource {
		return cat.inState(func(gv schema.GroupVersion) bool { return q.concerns(gv) && IsBuiltInGroup(gv.Group) }, apiUnread)
	}
	// The server's summary trails the truth by moments, so an API that it leaves out is asked too.
	if gv := q.exact(); !gv.Empty() && len(cat.inState(q.concerns, apiRead, apiUnread, apiFailing, apiAbsent)) == 0 {
		return []schema.GroupVersion{gv}
	}
	return cat.inState(q.concerns, apiUnread, apiFailing)
}
