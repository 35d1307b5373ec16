// Package servererr classifies the errors of the API server and its admission plugins.
package servererr

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/internal/text/apierror"
)

// Reworded is an error with a message of its own. errors.As still finds its cause.
type Reworded struct {
	Message string
	Cause   error
}

func (e *Reworded) Error() string { return e.Message }

func (e *Reworded) Unwrap() error { return e.Cause }

// ErrStale says that an object changed between a read and the write that relied on it.
var ErrStale = errors.New("others kept changing it during the apply; try again")

// IsStale reports whether the object changed between a read and the write that relied on it.
func IsStale(err error) bool {
	return errors.Is(err, ErrStale) || apierrors.IsAlreadyExists(err) ||
		(apierrors.IsConflict(err) && len(Conflicts(err)) == 0)
}

// IsFatal reports whether every further request would fail the same way.
func IsFatal(ctx context.Context, err error) bool {
	var dial *net.OpError
	return ctx.Err() != nil || apierrors.IsUnauthorized(err) || (errors.As(err, &dial) && dial.Op == "dial")
}

// MayHaveArrived reports whether a request failed in a transient way that leaves open whether it was carried out.
func MayHaveArrived(ctx context.Context, err error) bool {
	if err == nil || IsFatal(ctx, err) {
		return false
	}
	var status *apierrors.StatusError
	return !errors.As(err, &status) || status.Status().Code > http.StatusInternalServerError
}

// IsGone reports whether a write failed because its object, or the namespace around it, is going or gone.
func IsGone(err error) bool {
	return apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, metav1.CauseType("NamespaceTerminating"))
}

// Conflict is a field that an apply wants to change and another manager owns.
type Conflict struct {
	Manager, Field string
}

// Conflicts reads the causes of an apply's 409.
func Conflicts(err error) []Conflict {
	var conflicts []Conflict
	for _, cause := range apierror.Causes(err) {
		if cause.Type != metav1.CauseTypeFieldManagerConflict {
			continue
		}
		manager := strings.TrimPrefix(cause.Message, "conflict with ")
		if quoted, err := strconv.QuotedPrefix(manager); err == nil {
			manager, _ = strconv.Unquote(quoted)
		}
		conflicts = append(conflicts, Conflict{Manager: manager, Field: strings.TrimPrefix(cause.Field, ".")})
	}
	return conflicts
}

// IsValidationError reports whether the server, or an admission webhook or policy, has rejected the object's
// content.
func IsValidationError(err error) bool {
	return (apierrors.IsInvalid(err) && !IsUnknownField(err)) ||
		containsAny(err.Error(), "denied the request", "denied request")
}

// MayBeMergeError reports whether a server-side apply may have failed for how the server merges,
// and not for the manifest.
func MayBeMergeError(err error) bool {
	return IsValidationError(err) || IsUnmergeable(err) || IsVersionError(err) ||
		strings.Contains(err.Error(), "failed to create typed live object")
}

// IsUnmergeable reports whether a list of the manifest repeats a key, or has an element without one.
func IsUnmergeable(err error) bool {
	return err != nil && containsAny(err.Error(), "duplicate entries for key", "associative list")
}

// IsVersionError reports whether an apply failed on an entry of managedFields in another API version.
func IsVersionError(err error) bool {
	return err != nil && !strings.Contains(err.Error(), "typed patch object") &&
		containsAny(err.Error(), "failed to convert", "failed to prune fields",
			"invalid group/version", "field not declared in schema")
}

// IsUnknownField reports whether the server has rejected a field that it does not know.
func IsUnknownField(err error) bool {
	return containsAny(err.Error(), "field not declared in schema", "strict decoding error")
}

// IsUnencodedResult reports whether a dry run passed but the server could not encode its result. It takes a custom
// object with a field called items for a list.
func IsUnencodedResult(err error) bool {
	return err != nil && strings.Contains(err.Error(), "is not a list: no Items field")
}

// IsRBACDenial reports whether authorization, and not admission, has forbidden a request.
func IsRBACDenial(err error) bool {
	return apierrors.IsForbidden(err) && containsAny(err.Error(), `" cannot `, "not currently held")
}

// SaysMissing reports whether admission has rejected an object because a ServiceAccount, role or class is missing.
func SaysMissing(err error, id meta.ID) bool {
	message := err.Error()
	return strings.Contains(strings.ToLower(message), strings.ToLower(id.Kind)) &&
		containsAny(message, strconv.Quote(id.Name)+" not found", "with name "+id.Name+" was found")
}

// ExceedsQuota reports whether a ResourceQuota has no room for an object.
func ExceedsQuota(err error) bool {
	return err != nil && strings.Contains(err.Error(), "exceeded quota: ")
}

// ViolatesLimits reports whether a ResourceQuota or a LimitRange has rejected an object.
func ViolatesLimits(err error) bool {
	return apierrors.IsForbidden(err) && containsAny(err.Error(), "quota: ", " usage per ", "to request ratio")
}

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}

// ErrAllocated is the refusal of an address that is taken, where Pando checks what a dry run does not.
var ErrAllocated = errors.New("is already allocated")

// IsTaken reports whether another object has a value that only one may have, such as a port or a host name.
// The server and admission webhooks have no code for that, but all say "already".
func IsTaken(err error) bool {
	return errors.Is(err, ErrAllocated) || strings.Contains(err.Error(), "already")
}
