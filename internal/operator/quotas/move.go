package quotas

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/tenancy/quota"
)

// parallelRequests bounds the requests in flight for the namespaces of one subtree.
const parallelRequests = 8

// Covering returns the quotas that ns is under, given the parent that it names.
func (g *Gate) Covering(ctx context.Context, ns metav1.Object) ([]*v1alpha1.SubtreeQuota, error) {
	if exist, err := g.anyQuota(ctx); !exist {
		return nil, err
	}
	names, err := lineage(ns.GetName(), func(name string) (*namespace, error) {
		if name == ns.GetName() {
			return newNamespace(ns), nil
		}
		return g.namespaces.live(ctx, name)
	})
	return g.quotasIn(names), err
}

// NeedsLabel reports whether ns must have v1alpha1.LabelSubtreeQuota. A new one also needs it if its parent has it,
// which may be for a move that is not stored yet.
func (g *Gate) NeedsLabel(ctx context.Context, ns metav1.Object, isNew bool) (bool, error) {
	if exist, err := g.anyQuota(ctx); !exist {
		return false, err
	}
	if isNew && parentOf(ns) != "" {
		if parent, err := g.namespaces.live(ctx, parentOf(ns)); err != nil || parent != nil && parent.labelled {
			return err == nil, err
		}
	}
	quotas, err := g.Covering(ctx, ns)
	return len(quotas) > 0, err
}

// Move is a request to give a namespace another parent, or none.
type Move struct {
	Request  types.UID
	From, To metav1.Object
	DryRun   bool
	// Require returns nil if the user may change q, and otherwise denies the request for reason.
	Require func(q *v1alpha1.SubtreeQuota, reason error) error
}

// AdmitMove charges the subtree to the quotas that it comes under. Leaving a quota, or taking it past its limit,
// is the same as raising it, and so is only for those who may. They get a warning for each that is passed.
func (g *Gate) AdmitMove(ctx context.Context, m Move) (warnings []string, err error) {
	before, err := g.Covering(ctx, m.From)
	if err != nil {
		return nil, err
	}
	after, err := g.Covering(ctx, m.To)
	if err != nil {
		return nil, err
	}
	for _, q := range without(before, after) {
		reason := fmt.Errorf("%s would leave SubtreeQuota %s/%s", m.To.GetName(), q.Namespace, q.Name)
		if err := m.Require(q, reason); err != nil {
			return nil, err
		}
	}
	// This tells the replicas that admit requests under these quotas to read the tree again.
	notice := &admission{ledger: g.ledger, request: quota.NewMove(m.Request, m.From, nil), dryRun: m.DryRun}
	warnings, err = m.reserve(ctx, notice, before)
	if joined := without(after, before); err == nil && len(joined) > 0 {
		var more []string
		more, err = g.join(ctx, m, joined)
		warnings = append(warnings, more...)
	}
	if err != nil {
		notice.releaseAllBut(ctx, nil)
	}
	return warnings, err
}

// reserve forces a reservation into a quota that refuses it, with a warning, if the user may change that quota.
func (m Move) reserve(
	ctx context.Context, a *admission, quotas []*v1alpha1.SubtreeQuota,
) (warnings []string, _ error) {
	for _, q := range quotas {
		a.force = false
		err := a.reserveIn(ctx, client.ObjectKeyFromObject(q))
		if errors.As(err, &RefusedError{}) {
			reason := fmt.Errorf("moving %s exceeds a quota: %w", m.To.GetName(), err)
			if err := m.Require(q, reason); err != nil {
				return nil, err
			}
			warnings, a.force = append(warnings, reason.Error()), true
			err = a.reserveIn(ctx, client.ObjectKeyFromObject(q))
		}
		if err != nil {
			return nil, err
		}
	}
	return warnings, nil
}

func without(quotas, others []*v1alpha1.SubtreeQuota) []*v1alpha1.SubtreeQuota {
	return slices.DeleteFunc(slices.Clone(quotas), func(q *v1alpha1.SubtreeQuota) bool {
		return containsQuota(others, client.ObjectKeyFromObject(q))
	})
}

func (g *Gate) join(ctx context.Context, m Move, quotas []*v1alpha1.SubtreeQuota) (warnings []string, err error) {
	below, err := g.namespaces.liveBelow(ctx, m.To.GetName())
	if err != nil {
		return nil, err
	}
	usage, err := g.usage(ctx, append(below, newNamespace(m.To)), quota.Resources(quotas...))
	if err != nil {
		return nil, err
	}
	a := &admission{ledger: g.ledger, request: quota.NewMove(m.Request, m.From, usage), dryRun: m.DryRun}
	defer func() {
		if err != nil {
			a.releaseAllBut(ctx, nil)
		}
	}()
	if warnings, err = m.reserve(ctx, a, quotas); err != nil || m.DryRun {
		return warnings, err
	}
	// With the label there before the move is, nothing below slips past the quotas if the operator stops just then.
	var unlabelled []string
	for _, ns := range below {
		if !ns.labelled {
			unlabelled = append(unlabelled, ns.name)
		}
	}
	return warnings, g.setLabels(ctx, unlabelled, true)
}

// usage asks the server what the namespaces use.
func (g *Gate) usage(
	ctx context.Context, namespaces []*namespace, resources []schema.GroupResource,
) (corev1.ResourceList, error) {
	var mu sync.Mutex
	total, now := corev1.ResourceList{}, time.Now()
	listing, ctx := errgroup.WithContext(ctx)
	listing.SetLimit(parallelRequests)
	for _, resource := range resources {
		served, err := g.clients.Resolve(ctx, resource)
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return nil, errors.Join(listing.Wait(), err)
		}
		for _, ns := range namespaces {
			listing.Go(func() error {
				objects, err := g.list(ctx, served, ns.name)
				mu.Lock()
				defer mu.Unlock()
				for _, o := range objects {
					quota.Add(total, o.Usage(now))
				}
				return err
			})
		}
	}
	return total, listing.Wait()
}

func (g *Gate) list(ctx context.Context, resource schema.GroupVersionResource, ns string) ([]*quota.Object, error) {
	list, err := g.clients.Dynamic.Resource(resource).Namespace(ns).List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil // the resource is not namespaced
	}
	if err != nil {
		return nil, fmt.Errorf("count the %s in %s: %w", resource.GroupResource(), ns, err)
	}
	objects := make([]*quota.Object, len(list.Items))
	for i := range list.Items {
		if objects[i], err = measure(resource.GroupResource(), &list.Items[i]); err != nil {
			return nil, err
		}
	}
	return objects, nil
}
