// Package apierror reads those errors of the API server that have no code of their own, only a wording.
package apierror

import (
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var immutablePhrases = []string{
	"immutable", "may not change", "cannot change", "may not be changed", "cannot be changed", "can not be changed",
	"may not be updated", "updates to", "oldself",
}

// IsImmutable reports whether the server rejected an update because a field cannot change.
// A validation rule can say so in any words, so false proves nothing.
func IsImmutable(err error) bool {
	return apierrors.IsInvalid(err) && slices.ContainsFunc(Causes(err), func(cause metav1.StatusCause) bool {
		return SaysImmutable(CauseMessage(cause))
	})
}

// SaysImmutable is IsImmutable for one message. It ignores the user's own value, which the server quotes first.
func SaysImmutable(message string) bool {
	message = strings.ToLower(message)
	if _, afterValue, ok := strings.Cut(message, `": `); ok && strings.HasPrefix(message, `invalid value: "`) {
		message = afterValue
	}
	return slices.ContainsFunc(immutablePhrases, func(phrase string) bool { return strings.Contains(message, phrase) })
}

// Causes returns the causes that the server gave for err, if any.
func Causes(err error) []metav1.StatusCause {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && status.Status().Details != nil {
		return status.Status().Details.Causes
	}
	return nil
}

// CauseMessage returns the first line of a cause, without a value too long to read, such as a Job's pod template.
func CauseMessage(cause metav1.StatusCause) string {
	const maxLength = 200
	message, _, _ := strings.Cut(cause.Message, "\n")
	end := strings.LastIndex(message, "}: ")
	if len(message) > maxLength && end > 0 && strings.HasPrefix(message, "Invalid value: ") {
		return message[end+len("}: "):]
	}
	return message
}
