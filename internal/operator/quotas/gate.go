// Package quotas enforces SubtreeQuotas.
//
// On every replica, a Gate admits a request by writing a reservation into the status of each quota above it.
// On the leader, the Controller counts what is stored, and removes a reservation only when every later count will see
// its outcome. So a quota's use has all that it admitted, whichever process stops and whichever cache lags.
package quotas

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/operator/cache"
	"github.com/pando-k8s/pando/internal/poll"
	"github.com/pando-k8s/pando/internal/tenancy/quota"
)

// Gate decides on requests.
type Gate struct {
	clients    cache.Clients
	namespaces tree
	ancestors  ancestors
	quotas     *cache.Cache[*v1alpha1.SubtreeQuota] // indexed by namespace
	ledger     *ledger
}

// RefusedError is a quota's answer. Any other error means that there is none.
type RefusedError struct{ error }

// Run keeps the caches current until ctx ends. Every replica must call it.
func (g *Gate) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { g.namespaces.Run(ctx) })
	running.Go(func() { g.quotas.Run(ctx) })
	running.Wait()
}

// awaitQuotas returns once the quotas are listed. It is false on a cluster that does not serve them.
func (g *Gate) awaitQuotas(ctx context.Context) (served bool, err error) {
	for {
		switch state := g.quotas.State(); state.Phase {
		case cache.Loading:
			if err := poll.Sleep(ctx, 10*time.Millisecond); err != nil {
				return false, err
			}
		case cache.Failed:
			return false, fmt.Errorf("list SubtreeQuotas: %w", state.Err)
		case cache.Synced, cache.Absent:
			return state.Phase == cache.Synced, nil
		}
	}
}

// anyQuota reports whether the cluster has one. With the roles of a release that had no quotas, it has none.
func (g *Gate) anyQuota(ctx context.Context) (bool, error) {
	served, err := g.awaitQuotas(ctx)
	if apierrors.IsForbidden(err) {
		return false, nil
	}
	return served && len(g.quotas.All()) > 0, err
}

// quotasIn returns the cached quotas of the namespaces, in their order.
func (g *Gate) quotasIn(namespaces []string) (quotas []*v1alpha1.SubtreeQuota) {
	for _, name := range namespaces {
		own := g.quotas.Indexed(name)
		slices.SortFunc(own, func(a, b *v1alpha1.SubtreeQuota) int { return cmp.Compare(a.Name, b.Name) })
		quotas = append(quotas, own...)
	}
	return quotas
}

// listQuotas asks the server. The empty namespace stands for all.
func (g *Gate) listQuotas(ctx context.Context, namespaces ...string) (quotas []*v1alpha1.SubtreeQuota, _ error) {
	for _, name := range namespaces {
		list, err := g.quotas.Client(name).List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, fmt.Errorf("list SubtreeQuotas: %w", err)
		}
		for i := range list.Items {
			q, err := g.quotas.Record(&list.Items[i], nil)
			if err != nil {
				return nil, err
			}
			quotas = append(quotas, q)
		}
	}
	return quotas, nil
}

// Admit reserves what r needs in every quota above it, or in none. A dry run is only checked.
func (g *Gate) Admit(ctx context.Context, r *quota.Request, dryRun bool) error {
	if served, err := g.awaitQuotas(ctx); !served {
		return err
	}
	cached := g.namespaces.cachedLineage(r.Namespace)
	quotas := g.quotasIn(cached)
	concerned := slices.DeleteFunc(slices.Clone(quotas), func(q *v1alpha1.SubtreeQuota) bool { return !r.Concerns(q) })
	// The caches are nearly always right, so the server is asked about the tree while the reservations are written.
	var actual answer
	var reading errgroup.Group
	reading.Go(func() (err error) {
		actual, err = g.ancestors.read(ctx, r.Namespace, cached, unmoved(cached, concerned))
		return err
	})
	if slices.ContainsFunc(quotas, r.Repeats) {
		reading.Go(func() error { return g.checkResourceQuotas(ctx, r) })
	}
	a := &admission{ledger: g.ledger, request: r, dryRun: dryRun}
	verdict := a.reserve(ctx, quotas)
	err := reading.Wait()
	if err == nil && !actual.holds(cached, a.latest, time.Now()) {
		actual, err = g.ancestors.read(ctx, r.Namespace, cached, 0)
	}
	if err != nil {
		verdict = err
	} else if len(quotas) == 0 || !slices.Equal(cached, actual.names) {
		if quotas, verdict = g.listQuotas(ctx, actual.names...); verdict == nil {
			verdict = a.reserve(ctx, quotas)
		}
	}
	if verdict != nil {
		quotas = nil
	}
	a.releaseAllBut(ctx, quotas)
	return verdict
}

// checkResourceQuotas refuses what the API server would refuse after the webhooks. A controller that keeps trying
// under new names would otherwise fill the subtree's quota with reservations that can only expire.
func (g *Gate) checkResourceQuotas(ctx context.Context, r *quota.Request) error {
	list := &corev1.ResourceQuotaList{}
	if err := g.namespaces.server.List(ctx, list, client.InNamespace(r.Namespace)); err != nil {
		log.FromContext(ctx).V(1).Info("cannot list ResourceQuotas; leaving them to the server", "error", err)
	}
	for i := range list.Items {
		if err := r.FitsResourceQuota(&list.Items[i]); err != nil {
			return RefusedError{err}
		}
	}
	return nil
}
