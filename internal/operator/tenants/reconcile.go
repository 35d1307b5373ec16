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

// errStale ends a pass that has found its picture of the cluster out of date. It is run again, and reports nothing.
var errStale = errors.New("the cluster has changed")

// reconciliation is one reconciliation of one namespace name.
type reconciliation struct {
	*Controller
	name  string
	rules *tenancy.Rules
	kinds []*kind
	state *namespaceState
	// retry is set when something failed that no event will tell the end of.
	retry bool
}

func (c *Controller) reconcile(ctx context.Context, name string) (reconcile.Result, error) {
	if last := c.treeSynced() == nil; !last {
		return reconcile.Result{}, nil // everything is enqueued once it is known again
	}
	current := c.watched.Load()
	r := &reconciliation{Controller: c, name: name, rules: current.rules, kinds: current.kinds, state: c.loadState(name)}
	err := r.run(ctx)
	c.storeState(name, r.state)
	if err != nil && !errors.Is(err, errStale) && !apierrors.IsConflict(err) && ctx.Err() == nil {
		c.log.Error(err, "reconcile failed; retrying", "namespace", name)
		c.metrics.failures.Inc()
	}
	// The delay is asked for directly, since the queue's own would be reset by this return.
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
	// A SubNamespace may be anybody's, so its failure must not keep the namespace from being reconciled.
	var owner *v2.SubNamespace
	var failures []error
	for _, sub := range subs {
		served, err := r.reconcileSubNamespace(ctx, sub)
		failures = append(failures, err)
		owner = cmp.Or(owner, served)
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

// isPermanent reports whether the server has judged a request, so that the same request will fail the same way.
func isPermanent(err error) bool {
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) || strings.Contains(err.Error(), "status unknown for quota") ||
		strings.Contains(err.Error(), "custom resource definition is terminating") {
		return false // these pass by themselves
	}
	var permanent *permanentError
	return errors.As(err, &permanent) || apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) ||
		apierrors.IsRequestEntityTooLargeError(err) || apierrors.IsMethodNotSupported(err)
}

// permanentError is a failure that needs a person, though the server has not refused anything.
type permanentError struct{ message string }

func (e *permanentError) Error() string { return e.message }
