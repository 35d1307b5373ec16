package webhooks

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/operator/quotas"
	"github.com/pando-k8s/pando/internal/tenancy"
	"github.com/pando-k8s/pando/internal/tenancy/quota"
)

// validateUsage charges an object to the quotas above it.
func (v *validator) validateUsage(ctx context.Context, req admission.Request) (warnings []string, err error) {
	resource := schema.GroupResource{Group: req.Resource.Group, Resource: req.Resource.Resource}
	r, err := quota.NewRequest(req.UID, resource, req.OldObject.Raw, req.Object.Raw, time.Now())
	if err != nil {
		return nil, err
	}
	r.Namespace = req.Namespace
	if quota.MayBePolicy(resource) {
		if r.Mandatory, err = v.isSyncedCopy(ctx, req); err != nil {
			return nil, err
		}
	}
	if err = v.Quotas.Admit(ctx, r, isDryRun(req)); errors.As(err, &quotas.RefusedError{}) {
		return nil, deny(err)
	}
	return nil, err
}

// isSyncedCopy reports whether the reconciler is writing a copy in update mode.
func (v *validator) isSyncedCopy(ctx context.Context, req admission.Request) (bool, error) {
	opts, err := decode[metav1.CreateOptions](req.Options)
	if err != nil || !tenancy.WritesSyncedCopy(opts.FieldManager, req.Namespace) {
		return false, err
	}
	return v.isSelf(ctx, req)
}

// labelForQuota labels a namespace in the request that puts it under a quota.
func (v *validator) labelForQuota(ctx context.Context, req admission.Request) admission.Response {
	ns, err := decode[corev1.Namespace](req.Object)
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	// After a failure, it is for the validating webhook to decide.
	if missing, _ := v.lacksQuotaLabel(ctx, req, ns); !missing {
		return admission.Allowed("")
	}
	// The labels exist, since the parent or the name is among them.
	path := "/metadata/labels/" + strings.ReplaceAll(v1alpha1.LabelSubtreeQuota, "/", "~1")
	return admission.Patched("", jsonpatch.NewOperation("add", path, "true"))
}

func (v *validator) lacksQuotaLabel(ctx context.Context, req admission.Request, ns *corev1.Namespace) (bool, error) {
	if quotas.Labelled(ns) {
		return false, nil
	}
	return v.Quotas.NeedsLabel(ctx, ns, req.Operation == admissionv1.Create)
}

// validateNamespaceAndQuotas asks the quotas last, so that a request that the tree denies learns nothing of them,
// and reserves nothing.
func (v *validator) validateNamespaceAndQuotas(ctx context.Context, req admission.Request) ([]string, error) {
	warnings, err := v.validateNamespace(ctx, req)
	if err != nil || req.Operation == admissionv1.Delete {
		return warnings, err
	}
	old, ns, err := decodeChange[corev1.Namespace](req)
	if err != nil {
		return nil, err
	}
	isNew, moves := req.Operation == admissionv1.Create, old.Labels[v2.LabelParent] != ns.Labels[v2.LabelParent]
	if !moves && !quotas.Labelled(old) {
		return warnings, nil
	}
	if missing, err := v.lacksQuotaLabel(ctx, req, ns); err != nil {
		return nil, err
	} else if missing {
		return nil, deny(fmt.Errorf("%s is under a SubtreeQuota, and so must have the label %s",
			ns.Name, v1alpha1.LabelSubtreeQuota))
	}
	if isNew || !moves {
		return warnings, nil
	}
	exceeded, err := v.Quotas.AdmitMove(ctx, quotas.Move{
		Request: req.UID, From: old, To: ns, DryRun: isDryRun(req),
		Require: func(q *v1alpha1.SubtreeQuota, reason error) error {
			reason = fmt.Errorf("%w; that requires permission to update the quota", reason)
			return v.require(ctx, req.UserInfo, reason, attributes{
				Verb: "update", Group: v1alpha1.GroupVersion.Group, Resource: "subtreequotas",
				Namespace: q.Namespace, Name: q.Name,
			})
		},
	})
	return append(warnings, exceeded...), err
}
