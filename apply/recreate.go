package apply

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pando-k8s/pando/kube"
)

// recreate handles a change that cannot be made in place, for the reason in cause.
// replacementErr is what checkReplacement has found.
func (r *run) recreate(ctx context.Context, it *item, m *merger, cause, replacementErr error) error {
	it.change.Fields = estimateFields(m)
	if loss := lossOnDelete(it.live); loss != "" {
		return fmt.Errorf("%w; deleting it would destroy %s, so it is never recreated: "+
			"undo the change, or delete it by name first", cause, loss)
	}
	claims, err := r.claimsCollectedWith(ctx, []*item{it})
	if err != nil {
		return err
	}
	if claim, found := claims[it]; found {
		return fmt.Errorf("%w; deleting it would destroy the data of %s, which it owns, so it is not recreated: "+
			"undo the change, or remove that ownerReference first", cause, claim)
	}
	if !r.opts.Recreate {
		return fmt.Errorf("%w%s", cause, r.opts.advice(ReasonImmutable, it.change.Object))
	}
	if replacementErr != nil {
		return fmt.Errorf("left as it is, since its replacement would be refused: %w", explain(replacementErr, it, &r.opts))
	}
	if err := r.client.Delete(ctx, it.ref(), r.deleteOptions(it.live)); err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	note := concealerFor(it.desired, it.live).text(cause.Error())
	if r.mode != modeWrite {
		it.change.Action, it.change.Note = Recreate, note
		return nil
	}
	if err := r.awaitAll(ctx, []*target{awaitGone(it.resource, it.live)}); err != nil {
		return err
	}
	var created *object
	err = r.whileQuotaLags(ctx, func() (err error) {
		created, err = r.sendNew(ctx, it, false)
		return err
	})
	switch {
	case err == nil:
		it.settle(Recreate, created)
		it.change.Note = note
		return nil
	case endsRun(ctx, err) || isStale(err):
		return err // the next attempt, or the next run, creates it
	}
	if backErr := r.putBack(ctx, it, it.live); backErr != nil {
		return fmt.Errorf("deleted, but not created again: %w; nor could the old one be put back: %w",
			explain(err, it, &r.opts), explain(backErr, it, &r.opts))
	}
	return fmt.Errorf("the old one was put back, since its replacement was refused: %w", explain(err, it, &r.opts))
}

// putBack creates a deleted object again as it was, with its managedFields.
func (r *run) putBack(ctx context.Context, it *item, old *object) error {
	body := without(old, generatedSelector(old))
	dropServerMetadataOnly(body)
	opts := r.rewriteOptions(it, false)
	var restored *object
	err := r.whileQuotaLags(ctx, func() (err error) {
		restored, err = r.client.Create(ctx, it.ref(), body, opts)
		return err
	})
	if err != nil {
		return err
	}
	edit := withManagedFields(&object{Object: map[string]any{}}, listAt(old.Object, "metadata", "managedFields"))
	edit.SetUID(restored.GetUID())
	_, err = r.mergePatch(ctx, it.ref(), edit, opts)
	return err
}

// whileQuotaLags repeats do while a quota may still count an object that was just deleted.
func (r *run) whileQuotaLags(ctx context.Context, do func() error) error {
	return r.retryWhile(ctx, exceedsQuota, do)
}

// checkReplacement has the server admit and validate the new object while the old one still stands. It looks
// at the name last, so "already exists" is a pass. What the old one holds is free for the new one.
func (r *run) checkReplacement(ctx context.Context, it *item) error {
	body := withoutValuesHeldBy(r.body(it, nil), it.live)
	_, err := r.client.Create(ctx, it.ref(), body, r.quietOptions(it))
	if err == nil || apierrors.IsAlreadyExists(err) || fitsQuotaWithout(err, it.resource, it.live) {
		return r.checkAddress(ctx, body)
	}
	return err
}

// changesAddress reports whether a Service's manifest asks for another address than it has.
func changesAddress(live, body *object) bool {
	have, want := text(live.Object, "spec", "clusterIP"), text(body.Object, "spec", "clusterIP")
	return kindOf(live) == kindService && have != "" && want != "" && have != want
}

// withoutValuesHeldBy returns a new Service without the address and the ports that the old one has now.
func withoutValuesHeldBy(body, old *object) *object {
	held := exclusiveValues(old)
	for _, value := range exclusiveValues(body) {
		if slices.ContainsFunc(held, value.clashes) {
			body = without(body, value.fields)
		}
	}
	return body
}

// checkAddress refuses a Service's address that is taken, which a dry run does not look at.
func (r *run) checkAddress(ctx context.Context, service *object) error {
	address, _ := netip.ParseAddr(text(service.Object, "spec", "clusterIP"))
	if kindOf(service) != kindService || !address.IsValid() {
		return nil
	}
	addresses := kube.Resource{Group: "networking.k8s.io", Version: "v1", Kind: "IPAddress", Plural: "ipaddresses"}
	record, _ := r.get(ctx, kube.Ref{Resource: addresses, Name: address.String()}) // not every server or user has these
	if record == nil {
		return nil
	}
	holder := mapAt(record.Object, "spec", "parentRef")
	return fmt.Errorf("spec.clusterIP: %s is already allocated to Service %s/%s; choose another address",
		address, text(holder, "namespace"), text(holder, "name"))
}

// lossOnDelete names what deleting an object would take with it, beyond what a manifest can bring back.
func lossOnDelete(live *object) string {
	switch kindOf(live) {
	case kindNamespace, kindSubNamespace:
		return "everything in the namespace"
	case kindCRD:
		return "every object of its kind"
	case kindVolume, kindClaim:
		return "the volume's data"
	case kindStatefulSet:
		if text(live.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete" {
			return "its volume claims"
		}
	}
	return ""
}
