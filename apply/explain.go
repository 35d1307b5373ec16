package apply

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/internal/text/apierror"
)

// reworded is an error with a message of its own, which errors.As still sees through.
type reworded struct {
	message string
	cause   error
}

func (e *reworded) Error() string { return e.message }
func (e *reworded) Unwrap() error { return e.cause }

// explain puts a server's refusal plainly, with the way out where there is one.
func explain(err error, it *item, opts *Options) error {
	var done *reworded
	var status *apierrors.StatusError
	if errors.As(err, &done) || !errors.As(err, &status) {
		return err
	}
	details := status.Status().Details
	switch {
	case len(conflictsIn(err)) > 0:
		return conflictError(conflictsIn(err), nil, it.change.Object, opts)
	case apierrors.IsInvalid(err) && len(apierror.Causes(err)) > 0:
		var problems []string
		for _, cause := range apierror.Causes(err) {
			problems = append(problems, briefCause(cause))
		}
		return &reworded{strings.Join(slices.Compact(problems), "; "), err}
	case apierrors.IsNotFound(err) && details != nil && details.Kind == "namespaces" && it.key.kind != kindNamespace:
		return &reworded{fmt.Sprintf("namespace %q does not exist; add it to the input, or create it first", details.Name), err}
	}
	return err
}

// briefCause puts the field before the message of a cause.
func briefCause(cause metav1.StatusCause) string {
	if cause.Field == "" || cause.Field == "<nil>" {
		return apierror.CauseMessage(cause)
	}
	return cause.Field + ": " + apierror.CauseMessage(cause)
}

// isValidationError reports whether the server, or a webhook or policy of its admission, has judged the object itself.
func isValidationError(err error) bool {
	return (apierrors.IsInvalid(err) && !isSchemaRefusal(err)) ||
		containsAny(err.Error(), "denied the request", "denied request")
}

// mayBeMergeFault reports whether a server-side apply may have failed for how the server merges,
// and not for the manifest.
func mayBeMergeFault(err error) bool {
	return isValidationError(err) || isUnmergeable(err) || isVersionFault(err) ||
		strings.Contains(err.Error(), "failed to create typed live object")
}

// isUnmergeable reports whether a list of the manifest repeats a key, or has an element without one.
func isUnmergeable(err error) bool {
	return err != nil && containsAny(err.Error(), "duplicate entries for key", "associative list")
}

// isVersionFault reports whether an apply failed on an entry of managedFields in another API version.
func isVersionFault(err error) bool {
	return err != nil && !strings.Contains(err.Error(), "typed patch object") &&
		containsAny(err.Error(), "failed to convert", "failed to prune fields",
			"invalid group/version", "field not declared in schema")
}

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}

// isSchemaRefusal reports whether the server does not know a field of the object.
func isSchemaRefusal(err error) bool {
	message := err.Error()
	return strings.Contains(message, "field not declared in schema") || strings.Contains(message, "strict decoding error")
}

// passedUnseen reports whether a dry run passed but its result could not be shown: the server
// takes a custom object with a field called items for a list, and fails to write its answer.
func passedUnseen(err error) bool {
	return err != nil && strings.Contains(err.Error(), "is not a list: no Items field")
}

// mayHaveArrived reports whether a request failed in passing, with no word on whether it was carried out.
func mayHaveArrived(ctx context.Context, err error) bool {
	if err == nil || endsRun(ctx, err) {
		return false
	}
	var status *apierrors.StatusError
	return !errors.As(err, &status) || status.Status().Code > http.StatusInternalServerError
}
