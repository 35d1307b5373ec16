// Package secrets keeps the values of Secrets out of messages.
package secrets

import (
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/servererr"
	"github.com/pando-k8s/pando/internal/redact"
)

// Redactor returns a redactor for the values of those objects that are Secrets. An object may be nil.
func Redactor(objects ...*meta.Object) *redact.Redactor {
	redactor := &redact.Redactor{}
	for _, obj := range objects {
		if obj != nil && meta.KindOf(obj) == meta.KindSecret {
			redactor.AddSecret(obj.Object)
		}
	}
	return redactor
}

// RedactError returns an error about a Secret with only its redacted message and its status code, and nothing
// that could echo the body. Other errors are returned as they are.
func RedactError(err error, objects ...*meta.Object) error {
	redactor := Redactor(objects...)
	if redactor.IsZero() {
		return err
	}
	safe := &servererr.Reworded{Message: redactor.Text(err.Error())}
	var status *apierrors.StatusError
	if errors.As(err, &status) {
		safe.Cause = &apierrors.StatusError{ErrStatus: metav1.Status{
			Status: metav1.StatusFailure, Code: status.Status().Code, Reason: status.Status().Reason,
			Message: safe.Message,
		}}
	}
	return safe
}
