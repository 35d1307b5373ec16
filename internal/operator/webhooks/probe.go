package webhooks

import (
	"context"
	"fmt"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/tenancy"
)

func isProbe(req admission.Request, obj metav1.Object) bool {
	_, asks := obj.GetAnnotations()[tenancy.AnnotationProbe]
	return asks && isDryRun(req) && req.Operation == admissionv1.Create
}

// answerError denies a probe, with a cause that the API server passes on to the client.
type answerError metav1.StatusCause

func (a answerError) Error() string { return a.Message }

func (a answerError) response() admission.Response {
	response := admission.Denied(a.Message)
	response.Result.Details = &metav1.StatusDetails{Causes: []metav1.StatusCause{metav1.StatusCause(a)}}
	return response
}

// answerDeletion is how a tenant learns that a sub-namespace has not gone yet, and why: their RoleBindings
// in it are among the first objects to be deleted. It reveals nothing about a namespace that has another parent.
func (v *validator) answerDeletion(ctx context.Context, name, parent string) error {
	ns := &corev1.Namespace{}
	if err := v.server.Get(ctx, client.ObjectKey{Name: name}, ns); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("read namespace %s: %w", name, err)
	}
	if ns.DeletionTimestamp == nil || ns.Labels[v2.LabelParent] != parent {
		return answerError{Type: tenancy.CauseNotTerminating, Message: "no such sub-namespace is terminating"}
	}
	return answerError{Type: tenancy.CauseTerminating, Message: tenancy.WhyTerminating(ns)}
}
