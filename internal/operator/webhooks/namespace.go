package webhooks

import (
	"context"
	"fmt"
	"maps"
	"net/http"

	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/pando-k8s/pando/internal/tenancy"
)

// mutateNamespace gives a namespace its tree labels in the request that makes it a root, or moves it.
// It also restores them for a client that replaces all labels.
func (v *validator) mutateNamespace(ctx context.Context, req admission.Request) admission.Response {
	before, after, err := decodeChange[corev1.Namespace](req)
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	ns, namespaces := tenancy.NewNamespace(after), v.newHierarchy()
	// With generateName there is no name yet. The operator adds whatever labels are missing.
	if ns.Name == "" || namespaces.loadLineage(ctx, ns.Upstream()) != nil {
		return admission.Allowed("")
	}
	labels := v.Rules().WithTreeLabels(namespaces, tenancy.NewNamespace(before), ns)
	if maps.Equal(labels, ns.Labels) {
		return admission.Allowed("")
	}
	return admission.Patched("", jsonpatch.NewOperation("add", "/metadata/labels", labels))
}

func (v *validator) validateNamespace(ctx context.Context, req admission.Request) (warnings []string, err error) {
	before, after, err := decodeChange[corev1.Namespace](req)
	if err != nil {
		return nil, err
	}
	if isProbe(req, after) {
		return nil, answerError{Type: tenancy.CauseReached, Message: "the operator has answered the probe"}
	}
	old, ns := tenancy.NewNamespace(before), tenancy.NewNamespace(after)
	if req.Operation == admissionv1.Delete {
		return nil, v.checkDeletion(ctx, req, v.newHierarchy(), old)
	}
	if own, err := v.isOwn(ctx, req); own || err != nil {
		return nil, err
	}
	old.Name = ns.Name
	return nil, v.checkChange(ctx, req, old, ns)
}

func (v *validator) checkChange(ctx context.Context, req admission.Request, old, ns *tenancy.Namespace) error {
	rules, namespaces := v.Rules(), v.newHierarchy()
	relinked := tenancy.Relinked(old, ns)
	joins := relinked && ns.Parent() != ""
	if err := namespaces.loadLineage(ctx, ns.Upstream()); err != nil {
		return err
	}
	if relinked || old.Type() != ns.Type() {
		if err := namespaces.loadChildren(ctx, ns.Name); err != nil {
			return err
		}
		// Authorization comes first, so that the other denials reveal nothing about a tree to those outside it.
		if err := v.authorize(ctx, req.UserInfo, namespaces, old, ns); err != nil {
			return err
		}
	}
	if err := v.authorizeChoices(ctx, req.UserInfo, rules, namespaces, old, ns); err != nil {
		return err
	}
	if joins && (rules.MaxDepth > 0 || rules.MaxTreeSize > 0) {
		if err := namespaces.loadSubNamespaces(ctx); err != nil {
			return err
		}
	}
	if err := rules.CheckNamespace(namespaces, old, ns); err != nil {
		return deny(err)
	}
	if joins {
		joining := append(activeNames(tenancy.Descendants(namespaces, ns.Name)), ns.Name)
		if err := v.checkSize(ctx, req, rules, namespaces, ns.Parent(), joining); err != nil {
			return err
		}
	}
	if relinked {
		v.reservations.release(req, ns.Name, old.Parent())
	}
	return nil
}

// isOwn reports whether the reconciler made the request, having applied the rules itself. The user name is not
// enough: outside a pod, the operator shares it with the admin who started it.
func (v *validator) isOwn(ctx context.Context, req admission.Request) (bool, error) {
	opts, err := decode[metav1.UpdateOptions](req.Options)
	if err != nil || opts.FieldManager != tenancy.FieldManager {
		return false, err
	}
	return v.isSelf(ctx, req)
}

// isSelf reports whether the request has the operator's own user name.
func (v *validator) isSelf(ctx context.Context, req admission.Request) (bool, error) {
	if v.self.Load() == nil {
		review := &authenticationv1.SelfSubjectReview{}
		if err := v.server.Create(ctx, review); err != nil {
			return false, fmt.Errorf("look up the operator's own user: %w", err)
		}
		v.self.Store(&review.Status.UserInfo.Username)
	}
	return req.UserInfo.Username == *v.self.Load(), nil
}
