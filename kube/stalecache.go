package kube

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// withResource runs do, which uses *r. If that fails because *r came from an outdated disk cache,
// it corrects *r and runs do again.
func (c *Client) withResource(ctx context.Context, r *Resource, do func() error) error {
	err := do()
	if err == nil || !isNoSuchPath(err) && !apierrors.IsMethodNotSupported(err) {
		return err
	}
	q := c.discovery.cachedLookupFor(*r)
	if q != nil || isNoSuchPath(err) {
		c.discovery.invalidate()
	}
	if q == nil {
		return err
	}
	current, lookupErr := c.lookUp(ctx, q)
	if unknown, ok := errors.AsType[*UnknownError](lookupErr); ok {
		unknown.cause = err
	}
	if lookupErr != nil {
		return lookupErr
	}
	if idOf(current) == idOf(*r) && slices.Equal(current.Verbs, r.Verbs) {
		return err
	}
	*r = current
	return do()
}

// resourceID is what decides a resource's path.
type resourceID struct {
	group, version, plural, subresource string
	namespaced                          bool
}

func idOf(r Resource) resourceID {
	return resourceID{r.Group, r.Version, r.Plural, r.Subresource, r.Namespaced}
}

func (d *discovery) recordCachedLookup(r Resource, q lookup) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.cachedLookups == nil {
		d.cachedLookups = map[resourceID]lookup{}
	}
	d.cachedLookups[idOf(r)] = q
}

// cachedLookupFor returns the lookup that the disk cache answered with r, or nil.
func (d *discovery) cachedLookupFor(r Resource) lookup {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.cachedLookups[idOf(r)]
}

// invalidate makes the next lookup ask the server.
func (d *discovery) invalidate() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stale = true
}
