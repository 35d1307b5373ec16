package webhooks

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"time"

	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/tenancy"
)

// decode returns the zero T for the side of a request that has no object.
func decode[T any](raw runtime.RawExtension) (*T, error) {
	obj := new(T)
	if len(raw.Raw) == 0 {
		return obj, nil
	}
	if err := json.Unmarshal(raw.Raw, obj); err != nil {
		return nil, fmt.Errorf("read the request: %w", err)
	}
	return obj, nil
}

func decodeChange[T any](req admission.Request) (old, changed *T, err error) {
	if old, err = decode[T](req.OldObject); err == nil {
		changed, err = decode[T](req.Object)
	}
	return old, changed, err
}

// mutateSubNamespace adds the finalizer at creation, so that no deletion can leave the namespace behind.
func mutateSubNamespace(_ context.Context, req admission.Request) admission.Response {
	sub, err := decode[v2.SubNamespace](req.Object)
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	var patches []jsonpatch.Operation
	if !slices.Contains(sub.Finalizers, v2.Finalizer) {
		finalizers := append(slices.Clone(sub.Finalizers), v2.Finalizer)
		patches = append(patches, jsonpatch.NewOperation("add", "/metadata/finalizers", finalizers))
	}
	// v1 has no status subresource, so an exported manifest would bring its old status along.
	if !reflect.ValueOf(sub.Status).IsZero() {
		patches = append(patches, jsonpatch.NewOperation("remove", "/status", nil))
	}
	owner := pendingConditionOwner()
	others := slices.DeleteFunc(sub.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Subresource == owner.Subresource
	})
	patches = append(patches, jsonpatch.NewOperation("add", "/metadata/managedFields", append(others, owner)))
	return admission.Patched("", patches...)
}

// pendingConditionOwner gives the operator the condition that the schema puts into a new object.
// An apply removes only what it owns, so without this the operator would need a write just to take it over.
func pendingConditionOwner() metav1.ManagedFieldsEntry {
	return metav1.ManagedFieldsEntry{
		Manager: tenancy.FieldManager, Operation: metav1.ManagedFieldsOperationApply, Subresource: "status",
		APIVersion: v2.GroupVersion.String(), Time: new(metav1.Now()), FieldsType: "FieldsV1",
		FieldsV1: metav1.NewFieldsV1(`{"f:status":{"f:conditions":{"k:{\"type\":\"Reconciling\"}":{}}}}`),
	}
}

func (v *validator) validateSubNamespace(ctx context.Context, req admission.Request) (warnings []string, err error) {
	old, sub, err := decodeChange[v2.SubNamespace](req)
	if err != nil {
		return nil, err
	}
	if req.Operation == admissionv1.Delete {
		return nil, v.checkSubNamespaceDeletion(ctx, req, old)
	}
	if isProbe(req, sub) {
		return nil, v.answerDeletion(ctx, sub.Name, req.Namespace)
	}
	rules := v.Rules()
	if warnings, err = rules.CheckSpec(old.Spec, sub.Spec); err != nil {
		return nil, deny(err)
	}
	if err := v.checkTTL(ctx, req, old, sub); err != nil || req.Operation == admissionv1.Update {
		return warnings, err
	}
	namespaces := v.newHierarchy()
	if err := namespaces.loadLineage(ctx, req.Namespace); err != nil {
		return nil, err
	}
	if err := rules.CheckSubNamespace(namespaces, sub.Name, req.Namespace); err != nil {
		return nil, deny(err)
	}
	return warnings, v.checkSize(ctx, req, rules, namespaces, req.Namespace, []string{sub.Name})
}

// checkTTL validates a new TTL. Setting one deletes the SubNamespace, and so requires permission to do that.
// One that is over already is denied: it is nearly always meant to count from now, and a warning would come too late.
func (v *validator) checkTTL(ctx context.Context, req admission.Request, old, sub *v2.SubNamespace) error {
	ttl, has := sub.Annotations[v2.AnnotationTTL]
	if previous, had := old.Annotations[v2.AnnotationTTL]; !has || had && previous == ttl {
		return nil
	}
	expiry, err := tenancy.Expiry(sub)
	if err != nil {
		return deny(err)
	}
	permission := onSubNamespaces("delete", req.Namespace)
	permission.Name = sub.Name
	err = v.require(ctx, req.UserInfo, fmt.Errorf(
		"%s may not set %s: that requires permission to delete SubNamespaces in %s",
		req.UserInfo.Username, v2.AnnotationTTL, req.Namespace), permission)
	if err == nil && req.Operation == admissionv1.Update && time.Now().After(expiry) {
		return deny(fmt.Errorf("%s counts from the creation of %s, %s ago, so with %s it would expire at once; "+
			"give a longer one, or delete the SubNamespace",
			v2.AnnotationTTL, sub.Name, duration.HumanDuration(time.Since(sub.CreationTimestamp.Time)), ttl))
	}
	return err
}

// checkSubNamespaceDeletion validates the deletion of the SubNamespace's namespace, if it still has one.
func (v *validator) checkSubNamespaceDeletion(ctx context.Context, req admission.Request, sub *v2.SubNamespace) error {
	namespaces := v.newHierarchy()
	ns, err := namespaces.load(ctx, sub.Name)
	if err != nil {
		return err
	}
	if ns != nil && ns.Parent() == sub.Namespace {
		return v.checkDeletion(ctx, req, namespaces, ns)
	}
	v.reservations.release(req, sub.Name, sub.Namespace)
	return nil
}

func (v *validator) checkDeletion(
	ctx context.Context, req admission.Request, namespaces *hierarchy, ns *tenancy.Namespace,
) error {
	if err := namespaces.loadChildren(ctx, ns.Name); err != nil {
		return err
	}
	if err := tenancy.CheckDeletion(namespaces, ns, v.Cascade); err != nil {
		return deny(err)
	}
	v.reservations.release(req, ns.Name, ns.Parent())
	return nil
}
