// Package fetch gets and lists live objects. An object or a kind that does not exist is not an error.
package fetch

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/kube"
)

// FewNamespaces are listed one by one. For more, the whole cluster is listed.
const FewNamespaces = 2

// ErrStop ends a list early when a visitor returns it.
var ErrStop = errors.New("stop listing")

// Reader reads live objects.
type Reader struct{ client *kube.Client }

// NewReader returns a reader that works through client.
func NewReader(client *kube.Client) Reader { return Reader{client} }

// Get returns nil for an object that does not exist.
func (r Reader) Get(ctx context.Context, ref kube.Ref) (*meta.Object, error) {
	live, err := r.client.Get(ctx, ref)
	if apierrors.IsNotFound(err) {
		return nil, nil //nolint:nilnil // a missing object is not an error
	}
	return live, err
}

// List visits a resource's objects in at least the given namespaces, where "" stands for all.
// A resource that is not served has none.
func (r Reader) List(
	ctx context.Context, resource kube.Resource, namespaces []string, opts kube.ListOptions,
	visit func(*meta.Object) error,
) error {
	return AcrossNamespaces(resource, namespaces, func(scopes []string) error {
		for _, opts.Namespace = range scopes {
			for live, err := range r.client.List(ctx, resource, opts) {
				if apierrors.IsNotFound(err) {
					break
				}
				if err == nil {
					err = visit(live)
				}
				if err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// AcrossNamespaces calls read with the cheapest scopes that cover the namespaces,
// and again with the namespaces themselves if the user may not read the whole cluster.
func AcrossNamespaces(resource kube.Resource, namespaces []string, read func(scopes []string) error) error {
	if !resource.Namespaced {
		return read([]string{""})
	}
	if len(namespaces) > FewNamespaces {
		if err := read([]string{""}); !apierrors.IsForbidden(err) {
			return err
		}
	}
	return read(namespaces)
}
