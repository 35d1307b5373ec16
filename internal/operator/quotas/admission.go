package quotas

import (
	"context"
	"errors"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/tenancy/quota"
)

// admission is one request's way through its quotas.
type admission struct {
	ledger  *ledger
	request *quota.Request
	dryRun  bool
	// force reserves what does not fit.
	force bool
	held  []client.ObjectKey
	// latest has each quota that has admitted the request, as it was stored at that moment.
	latest []*v1alpha1.SubtreeQuota
}

// reserve stops at the first quota that refuses.
func (a *admission) reserve(ctx context.Context, quotas []*v1alpha1.SubtreeQuota) error {
	// Those that look full are asked first, so that a refused request seldom holds any of the others.
	var full, free []*v1alpha1.SubtreeQuota
	for _, q := range quotas {
		switch {
		case !a.request.Concerns(q):
		case a.request.Fits(q) != nil:
			full = append(full, q)
		default:
			free = append(free, q)
		}
	}
	for _, q := range append(full, free...) {
		if err := a.reserveIn(ctx, client.ObjectKeyFromObject(q)); err != nil {
			return err
		}
	}
	return nil
}

func (a *admission) reserveIn(ctx context.Context, key client.ObjectKey) error {
	var refusal error
	var latest *v1alpha1.SubtreeQuota
	err := a.ledger.edit(ctx, key, func(q *v1alpha1.SubtreeQuota) bool {
		if refusal, latest = nil, q; !a.force {
			refusal = a.request.Fits(q)
		}
		return refusal == nil && !a.dryRun && a.request.Reserve(q)
	})
	switch {
	case errors.Is(err, errGone):
		return nil
	case err != nil:
		return err
	case refusal != nil:
		return RefusedError{refusal}
	case !a.dryRun && !slices.Contains(a.held, key):
		a.held = append(a.held, key)
	}
	a.latest = append(a.latest, latest)
	return nil
}

// releaseAllBut takes back the reservations that are not needed. One that it fails to take back expires.
func (a *admission) releaseAllBut(ctx context.Context, keep []*v1alpha1.SubtreeQuota) {
	for _, key := range a.held {
		if containsQuota(keep, key) {
			continue
		}
		if err := a.ledger.edit(ctx, key, a.request.Release); err != nil && !errors.Is(err, errGone) {
			log.FromContext(ctx).Error(err, "cannot release a reservation; it will expire", "quota", key)
		}
	}
}

func containsQuota(quotas []*v1alpha1.SubtreeQuota, key client.ObjectKey) bool {
	return slices.ContainsFunc(quotas, func(q *v1alpha1.SubtreeQuota) bool {
		return client.ObjectKeyFromObject(q) == key
	})
}
