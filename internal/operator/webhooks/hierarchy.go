package webhooks

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/tenancy"
)

// hierarchy is the namespaces that one request has read so far.
type hierarchy struct {
	tenancy.Snapshot
	server    client.Reader
	listedAll bool
}

func (v *validator) newHierarchy() *hierarchy { return &hierarchy{server: v.server} }

// load returns nil when there is no such namespace.
func (h *hierarchy) load(ctx context.Context, name string) (*tenancy.Namespace, error) {
	if known := h.Namespace(name); known != nil || name == "" {
		return known, nil
	}
	ns := &corev1.Namespace{}
	if err := h.server.Get(ctx, client.ObjectKey{Name: name}, ns); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("read namespace %s: %w", name, err)
	} else if err == nil {
		h.Add(tenancy.NewNamespace(ns))
	}
	return h.Namespace(name), nil
}

// loadLineage reads a namespace and all above it.
func (h *hierarchy) loadLineage(ctx context.Context, name string) error {
	for seen := map[string]bool{}; !seen[name]; {
		seen[name] = true
		ns, err := h.load(ctx, name)
		if ns == nil {
			return err
		}
		name = ns.Upstream()
	}
	return nil
}

func (h *hierarchy) loadChildren(ctx context.Context, name string) error {
	if err := h.list(ctx, client.MatchingLabels{v2.LabelParent: name}); err != nil {
		return err
	}
	return h.list(ctx, client.MatchingLabels{v2.LabelTemplate: name})
}

// loadSubNamespaces reads every namespace that has a parent.
func (h *hierarchy) loadSubNamespaces(ctx context.Context) error {
	if h.listedAll {
		return nil
	}
	h.listedAll = true
	return h.list(ctx, client.HasLabels{v2.LabelParent})
}

// loadMoved reads what is above a namespace before it is relinked, and all that may be below it.
func (h *hierarchy) loadMoved(ctx context.Context, old *tenancy.Namespace) error {
	if err := h.loadLineage(ctx, old.Upstream()); err != nil || len(h.Below(old.Name)) == 0 {
		return err
	}
	if err := h.loadSubNamespaces(ctx); err != nil {
		return err
	}
	return h.list(ctx, client.HasLabels{v2.LabelTemplate})
}

func (h *hierarchy) list(ctx context.Context, selector client.ListOption) error {
	list := &corev1.NamespaceList{}
	if err := h.server.List(ctx, list, selector); err != nil {
		return fmt.Errorf("list namespaces: %w", err)
	}
	for i := range list.Items {
		h.Add(tenancy.NewNamespace(&list.Items[i]))
	}
	return nil
}
