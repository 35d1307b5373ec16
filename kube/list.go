package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	defaultPageSize = 500
	// maxExpiries limits how often the continue token may expire without the list making progress.
	maxExpiries = 5
)

// ListOptions select what List and Watch return.
type ListOptions struct {
	// Namespace is empty for all namespaces. It is ignored unless the resource is namespaced.
	Namespace                    string
	LabelSelector, FieldSelector string
	// MetadataOnly leaves out everything but apiVersion, kind and metadata.
	MetadataOnly bool
	// WithoutSpec leaves out spec. For CRDs, that saves both ends much time.
	WithoutSpec bool
	// Table is MetadataOnly plus the server's table row for each object, in the fields "cells"
	// and "columnDefinitions" (shared between objects), where the server offers tables.
	Table bool
	// PageSize is the number of objects in one request: 0 for 500, negative for all.
	PageSize int64
	// OnWarning receives the server's warnings about this list, in place of [Options.OnWarning].
	OnWarning func(string)
}

// errStopped unwinds a stream whose consumer has left the loop.
var errStopped = errors.New("stopped")

// List yields each object as it arrives, with apiVersion and kind set. An error is the last thing yielded.
//
// If the connection breaks or the page token expires, the list carries on: no object comes twice,
// and none that existed throughout is missed. It is then no longer a snapshot of one moment.
func (c *Client) List(ctx context.Context, r Resource, opts ListOptions) iter.Seq2[*unstructured.Unstructured, error] {
	return func(yield func(*unstructured.Unstructured, error) bool) {
		r, seen := r, map[objectKey]struct{}{}
		err := c.withResource(ctx, &r, func() error {
			return c.list(ctx, r, opts, seen, func(u *unstructured.Unstructured) bool { return yield(u, nil) })
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

// list yields what is not in seen, and adds it.
func (c *Client) list(
	ctx context.Context, r Resource, opts ListOptions, seen map[objectKey]struct{},
	yield func(*unstructured.Unstructured) bool,
) error {
	var (
		token    string
		resumed  = len(seen) > 0 // Until then, only the server can repeat a name.
		expiries int             // since the last new object
	)
	pacer := c.newBackoff()
	for {
		before := len(seen)
		page, err := c.page(ctx, r, opts, token, func(u *unstructured.Unstructured) bool {
			key := keyOf(u)
			if _, again := seen[key]; again && resumed {
				return true
			}
			seen[key] = struct{}{}
			return yield(u)
		})
		if len(seen) > before {
			pacer, expiries = c.newBackoff(), 0
		}
		switch {
		case err == nil && page.next == "":
			return nil
		case err == nil && page.next == token:
			return fmt.Errorf("list %s: the server repeats one page", r)
		case err == nil:
			token, pacer = page.next, c.newBackoff()
		case statusCode(err) == http.StatusGone && token != "" && expiries < maxExpiries:
			// The server usually offers a token for the same place at a later time. Without one, start over.
			token, resumed = statusOf(err).Continue, true
			expiries++
		case page.disconnected && pacer.pause(ctx, 0, c.limits.outage):
			resumed = true
		default:
			return cmp.Or(ctx.Err(), err)
		}
	}
}
