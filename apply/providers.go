package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/pando-k8s/pando/internal/text/apierror"
	"github.com/pando-k8s/pando/kube"
)

// This file deals with objects that others of the same input cannot do without.

// settlingTime is how long a server may lag behind a namespace or a kind that it has just accepted.
const settlingTime = 15 * time.Second

// awaitedProvider says, in a plan, what has to exist before the server can look at the item.
func (it *item) awaitedProvider() string {
	for _, need := range it.needs {
		if need.change.Action == Create {
			return fmt.Sprintf("%s does not exist yet", need.change.Object)
		}
	}
	return ""
}

// whyUncheckable says, in a plan, which pending change of the same input a failed dry run comes from.
func (r *run) whyUncheckable(it *item, err error) string {
	if r.mode == modeWrite {
		return ""
	}
	for _, need := range it.needs {
		if need.written() && mayComeFrom(err, it, need) {
			return fmt.Sprintf("%s changes first", need.change.Object)
		}
	}
	if setting := r.missingSetting(it, err); setting != nil {
		return fmt.Sprintf("%s does not exist yet", setting.change.Object)
	}
	if apierrors.IsForbidden(err) && containsAny(err.Error(), "quota: ", " usage per ", "to request ratio") {
		policy := cmp.Or(r.quotas.changedBefore(it, kindQuota), r.quotas.changedBefore(it, kindLimitRange))
		if policy != nil {
			return fmt.Sprintf("%s changes first", policy.change.Object)
		}
	}
	return ""
}

// mayComeFrom reports whether a refusal of the item may be due to the present state of its provider.
func mayComeFrom(err error, it, provider *item) bool {
	if provider.key.kind == kindCRD {
		return !apierror.IsImmutable(err) && (apierrors.IsInvalid(err) || apierrors.IsNotFound(err) || isSchemaRefusal(err))
	}
	return isTreeRefusal(err, it)
}

// isTreeRefusal reports whether admission may have judged the item by its neighbours in a tenant tree.
func isTreeRefusal(err error, it *item) bool {
	return (it.key.kind == kindNamespace || it.key.kind == kindSubNamespace) && strings.Contains(err.Error(), "admission webhook")
}

// missingSetting returns the new object of this run whose absence admission has complained of, or nil.
func (r *run) missingSetting(it *item, err error) *item {
	if (!apierrors.IsForbidden(err) && !apierrors.IsNotFound(err)) || !strings.Contains(err.Error(), " found") {
		return nil
	}
	for _, other := range r.items {
		// Settings come in an earlier wave, so their outcome is no longer being written.
		earlier := tierOf(other.key.kind) == tierSetting && other.rank < it.rank
		if earlier && other.change.Action == Create && (other.key.namespace == "" || other.key.namespace == it.key.namespace) &&
			saysMissing(err, other.change.Object) {
			return other
		}
	}
	return nil
}

// saysMissing recognises admission's complaint about a ServiceAccount, role or class that is not there.
func saysMissing(err error, id ObjectID) bool {
	message := err.Error()
	return strings.Contains(strings.ToLower(message), strings.ToLower(id.Kind)) &&
		(strings.Contains(message, strconv.Quote(id.Name)+" not found") || strings.Contains(message, "with name "+id.Name+" was found"))
}

// whileSettling repeats do while it fails only because the server has not caught up with this run.
func (r *run) whileSettling(ctx context.Context, it *item, do func() error) error {
	return r.retryWhile(ctx, func(err error) bool { return r.mode == modeWrite && r.isLag(it, err) }, do)
}

// retryWhile repeats do, for settlingTime at most, while it fails in a way that will pass. It returns the last error.
func (r *run) retryWhile(ctx context.Context, passing func(error) bool, do func() error) error {
	err := do()
	if err == nil || !passing(err) {
		return err
	}
	const interval = 100 * time.Millisecond
	limit := min(settlingTime, r.opts.Timeout)
	_ = wait.PollUntilContextTimeout(ctx, interval, limit, false, func(context.Context) (bool, error) {
		err = do()
		return err == nil || !passing(err), nil
	})
	return err
}

func (r *run) isLag(it *item, err error) bool {
	if saysMissing(err, ObjectID{Kind: "ServiceAccount", Name: "default"}) || r.missingSetting(it, err) != nil ||
		strings.Contains(err.Error(), "status unknown for quota") {
		return true
	}
	return slices.ContainsFunc(it.needs, func(need *item) bool {
		switch {
		case need.key.kind == kindSubNamespace && need.change.Action == Create && lacksRights(err):
			return true // the bindings that it inherits have yet to reach the authorizer
		case need.key.kind == kindCRD && need.written() && isSchemaRefusal(err):
			return true
		}
		return need.written() && apierrors.IsNotFound(err)
	})
}

// lacksRights tells a refusal of authorization from one of admission.
func lacksRights(err error) bool {
	return apierrors.IsForbidden(err) && containsAny(err.Error(), `" cannot `, "not currently held")
}

// namespaceProvider returns the item that makes this one's namespace exist, or nil.
func (it *item) namespaceProvider() *item {
	for _, need := range it.needs {
		if it.key.namespace != "" && namespaceMadeBy(need) == it.key.namespace {
			return need
		}
	}
	return nil
}

// awaitProviders waits until the CRDs applied so far can be used, and likewise those
// SubNamespaces and APIServices that items still to come depend on.
func (r *run) awaitProviders(ctx context.Context) error {
	providers := map[*target]*item{}
	for _, it := range r.items {
		if it.key.kind == kindCRD && it.change.pending != nil {
			providers[it.change.pending] = it
		}
		for _, need := range it.needs {
			r.forgetIfOutdated(it, need)
			if need.change.pending != nil && !it.settled() {
				providers[need.change.pending] = need
			}
		}
	}
	if r.mode != modeWrite {
		return nil
	}
	if err := r.await(ctx, slices.Collect(maps.Keys(providers))); err != nil {
		return err
	}
	for t, provider := range providers {
		if provider.change.pending = nil; t.err != nil {
			provider.presence = absent
			provider.fail(t.err)
		}
	}
	return nil
}

// forgetIfOutdated drops what was observed of an item before its provider was written.
func (r *run) forgetIfOutdated(it, provider *item) {
	switch {
	case it.settled() && it.presence != proven:
	case provider.change.Action == Create && provider.wasLeaving:
		// It took the item with it.
		it.presence, it.live, it.change = absent, nil, Change{Object: it.change.Object, Source: it.change.Source}
	case provider.change.Action == Update && provider.key.kind == kindCRD && it.presence == absent && r.mode == modeWrite:
		it.presence = unread // its version may not have been served when it was looked for
	}
}

// resolveLate looks up a kind that an APIService of the input serves. It reports whether the item is settled.
func (r *run) resolveLate(ctx context.Context, it *item) (settled bool, err error) {
	if r.mode != modeWrite {
		r.planCreate(it, "its API is not available yet")
		return true, nil
	}
	var unknown *kube.UnknownError
	var unavailable *kube.UnavailableError
	// Discovery trails an APIService's own status; the last answer says more than the end of the polling does.
	_ = wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, min(settlingTime, r.opts.Timeout), true, func(context.Context) (bool, error) {
		it.resource, err = r.client.ResolveKind(ctx, it.desired.GroupVersionKind())
		return !errors.As(err, &unknown) && !errors.As(err, &unavailable), nil
	})
	if err == nil {
		err = r.place(it)
		it.key, it.change.Object = keyOf(it.desired), idOf(it.desired)
	}
	return false, err
}
