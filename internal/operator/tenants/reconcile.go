package tenants

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/tenancy"
)

// errStale ends a reconcile that has found the caches out of date. It is retried, and reports nothing.
var errStale = errors.New("the cluster has changed")

// reconciliation is the context of one reconcile of one namespace name.
type reconciliation struct {
	*Controller
	name  string
	rules *tenancy.Rules
	kinds []*kind
	state *namespaceState
	// retry is set after a failure whose end will cause no watch event.
	retry bool
}

func (c *Controller) reconcile(ctx context.Context, name string) (reconcile.Result, error) {
	if synced := c.treeSynced() == nil; !synced {
		return reconcile.Result{}, nil // everything is enqueued once the caches have synced
	}
	current := c.watched.Load()
	r := &reconciliation{
		Controller: c, name: name, rules: current.rules, kinds: current.kinds, state: c.loadState(name),
	}
	err := r.run(ctx)
	c.storeState(name, r.state)
	if err != nil && !errors.Is(err, errStale) && !apierrors.IsConflict(err) && ctx.Err() == nil {
		c.log.Error(err, "reconcile failed; retrying", "namespace", name)
		c.metrics.failures.Inc()
	}
	// The backoff is our own, since returning no error resets that of the queue.
	if err != nil || r.retry {
		c.queue.AddAfter(name, c.retries.When(name))
	} else {
		c.retries.Forget(name)
	}
	return reconcile.Result{}, nil
}

func (r *reconciliation) run(ctx context.Context) error {
	// Of several SubNamespaces that ask for a free name, the oldest gets it.
	subs := r.subNamespaces.Indexed(r.name)
	slices.SortFunc(subs, func(a, b *v2.SubNamespace) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Namespace, b.Namespace))
	})
	// Any tenant can create a SubNamespace of this name, so its failure must not block the namespace's reconcile.
	var owner *v2.SubNamespace
	failures := []error{r.expire(ctx, subs)}
	for _, sub := range subs {
		bound, err := r.reconcileSubNamespace(ctx, sub)
		failures = append(failures, err)
		owner = cmp.Or(owner, bound)
	}

	ns := r.hierarchy().Namespace(r.name)
	if ns == nil || ns.Terminating {
		return errors.Join(failures...)
	}
	problems, err := r.inherit(ctx, ns)
	switch {
	case err != nil:
	case owner != nil && owner.Namespace == ns.Parent():
		err = r.writeStatus(ctx, owner, problems...)
	default:
		r.recordProblems(ns, problems)
	}
	return errors.Join(append(failures, err)...)
}

// writeFailed turns the error of a write into a problem, and asks for a retry.
func (r *reconciliation) writeFailed(reason, what string, err error) tenancy.Problem {
	r.retry = true
	r.metrics.failures.Inc()
	return problemOf(reason, what, err)
}

func problemOf(reason, what string, err error) tenancy.Problem {
	if !isPermanent(err) {
		reason = tenancy.ReasonProgressing
	}
	return tenancy.Problem{Reason: reason, Message: fmt.Sprintf("%s: %v", what, err)}
}

// isPermanent reports whether the same request would fail again until somebody fixes the cause.
func isPermanent(err error) bool {
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) ||
		strings.Contains(err.Error(), "status unknown for quota") ||
		strings.Contains(err.Error(), "custom resource definition is terminating") {
		return false // these are transient
	}
	return errors.Is(err, errWouldLoseData) || apierrors.IsForbidden(err) || apierrors.IsInvalid(err) ||
		apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err) ||
		apierrors.IsMethodNotSupported(err)
}
