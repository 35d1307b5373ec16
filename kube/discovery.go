package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	acceptDiscovery = jsonType + ";g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList," +
		jsonType + ";g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList," + jsonType
)

// Discovery is everything that a server offers.
type Discovery struct {
	// Resources holds each resource and subresource once, in the most preferred version that has it.
	Resources []Resource
	// Unavailable are the APIs that did not answer. Their resources are unknown, not absent.
	Unavailable []schema.GroupVersion
}

// Discover asks the server what it offers now. A group that fails or hangs is no error.
func (c *Client) Discover(ctx context.Context) (Discovery, error) {
	cat, err := c.refresh(ctx)
	if err != nil {
		return Discovery{}, err
	}
	waitForAll := func(*catalog) bool { return false }
	if cat, err = c.probe(ctx, cat, cat.inState(everyAPI, apiUnread), waitForAll); err != nil {
		return Discovery{}, err
	}
	found := Discovery{Unavailable: cat.inState(everyAPI, apiUnread, apiFailing)}
	seen := map[string]bool{}
	for r := range cat.resources(everyAPI) {
		if name := r.String(); !seen[name] {
			seen[name] = true
			found.Resources = append(found.Resources, r.clone())
		}
	}
	return found, nil
}

// discovery is a client's cache of what its server offers.
type discovery struct {
	disk *diskCache // nil without one

	refreshLock chan struct{} // held during a refresh; guards the next three
	refreshedAt time.Time     // when the last good refresh began
	failedAt    time.Time     // when the last bad one ended
	failure     error

	mu            sync.Mutex
	current       *catalog
	stale         bool // a request has shown current to be out of date
	loaded        bool
	cachedLookups map[resourceID]lookup // the results that came from the disk cache
}

// cached returns the catalog, which may be nil, and whether it is usable.
func (d *discovery) cached() (cat *catalog, usable bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.loaded {
		d.loaded, d.current = true, d.disk.load()
	}
	return d.current, d.current != nil && !d.stale
}

// refresh returns a catalog that was fetched after the call began. Concurrent callers share one fetch.
func (c *Client) refresh(ctx context.Context) (*catalog, error) {
	d, called := &c.discovery, time.Now()
	select {
	case d.refreshLock <- struct{}{}:
		defer func() { <-d.refreshLock }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	old, _ := d.cached()
	switch {
	case d.refreshedAt.After(called):
		return old, nil
	case d.failedAt.After(called):
		return nil, d.failure
	case old == nil:
		old = &catalog{}
	}

	asked, cat := time.Now(), &catalog{}
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { cat.Core, err = c.fetchSection(groupCtx, "/api", old.Core); return err })
	group.Go(func() (err error) { cat.Groups, err = c.fetchSection(groupCtx, "/apis", old.Groups); return err })
	if err := group.Wait(); err != nil {
		if ctx.Err() == nil {
			d.failedAt, d.failure = time.Now(), err
		}
		return nil, err
	}
	cat = c.readUnread(ctx, cat, max(c.limits.slowGroup, min(2*time.Since(asked), time.Second)))
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	d.refreshedAt = asked
	d.mu.Lock()
	d.current, d.stale = cat, false
	d.mu.Unlock()
	unchanged := func(s, old section) bool { return s.ETag != "" && s.ETag == old.ETag }
	if !unchanged(cat.Core, old.Core) || !unchanged(cat.Groups, old.Groups) {
		d.disk.store(cat)
	}
	return cat, nil
}

func (c *Client) fetchSection(ctx context.Context, path string, old section) (section, error) {
	a, err := c.fetch(ctx,
		&request{method: http.MethodGet, path: path, accept: acceptDiscovery, etag: old.ETag, idempotent: true})
	if err != nil {
		return section{}, err
	}
	if a.code == http.StatusNotModified {
		return old, nil
	}
	apis, err := parseRoot(a.body)
	if err != nil {
		return section{}, fmt.Errorf("%s%s is not a Kubernetes API: %w", c.server.Redacted(), path, err)
	}
	return section{ETag: a.header.Get("ETag"), APIs: apis}, nil
}

// readUnread completes the catalog of a server without aggregated discovery. It leaves unread
// the groups that lag more than wait behind the rest: only those who need one wait for it.
func (c *Client) readUnread(ctx context.Context, cat *catalog, wait time.Duration) *catalog {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	names := cat.inState(everyAPI, apiUnread)
	answers := c.fetchAPIs(ctx, names)
	var late <-chan time.Time
	for range names {
		select {
		case update := <-answers:
			cat, late = cat.with(update), time.After(wait)
		case <-late:
			return cat
		}
	}
	return cat
}

// probe requests the named APIs' own discovery documents, until all have answered or enough returns true.
func (c *Client) probe(
	ctx context.Context, cat *catalog, names []schema.GroupVersion, enough func(*catalog) bool,
) (*catalog, error) {
	probeCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	before, answers := cat, c.fetchAPIs(probeCtx, names)
	for range names {
		if cat = cat.with(<-answers); enough(cat) {
			break
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	d := &c.discovery
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.current == before && cat != before {
		d.current = cat
		d.disk.store(cat)
	}
	return cat, nil
}

// fetchAPIs sends exactly one answer for each name.
func (c *Client) fetchAPIs(ctx context.Context, names []schema.GroupVersion) <-chan api {
	answers := make(chan api, len(names))
	for _, name := range names {
		go func() { answers <- c.fetchAPI(ctx, name) }()
	}
	return answers
}

func (c *Client) fetchAPI(ctx context.Context, name schema.GroupVersion) api {
	path, err := groupVersionPath(name)
	if err != nil {
		return api{Name: name, State: apiAbsent}
	}
	ctx, cancel := context.WithTimeout(ctx, c.limits.groupFetch)
	defer cancel()
	a, err := c.fetch(ctx,
		&request{method: http.MethodGet, path: path, accept: jsonType, idempotent: true, failFast: true})
	var list metav1.APIResourceList
	switch {
	case statusCode(err) == http.StatusNotFound:
		return api{Name: name, State: apiAbsent}
	case err != nil || json.Unmarshal(a.body, &list) != nil || list.GroupVersion == "":
		return api{Name: name, State: apiFailing}
	default:
		return newAPI(name, list.APIResources)
	}
}
