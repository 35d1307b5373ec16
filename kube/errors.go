package kube

import (
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// UnknownError says that the server, asked just now, has no such resource, kind or subresource.
type UnknownError struct {
	// Name is what was asked for.
	Name string
	// Suggestions are the nearest things that the server has.
	Suggestions []string

	noun  string
	cause error
}

func (e *UnknownError) Error() string {
	noun := e.noun
	if noun == "" {
		noun = "resource"
	}
	return fmt.Sprintf("the server has no %s %q%s", noun, e.Name, didYouMean(e.Suggestions))
}

// Unwrap returns the server's 404, if that is how a cached name turned out to be gone.
func (e *UnknownError) Unwrap() error { return e.cause }

// UnavailableError says that a name could not be looked up, because an API that may serve it
// does not answer. It does not mean that the resource is absent.
type UnavailableError struct {
	// Name is what was asked for.
	Name string
	// GroupVersions are the APIs that do not answer.
	GroupVersions []schema.GroupVersion

	suggestions []string
}

func (e *UnavailableError) Error() string {
	names := make([]string, len(e.GroupVersions))
	for i, gv := range e.GroupVersions {
		names[i] = gv.String()
	}
	subject := "the API %s is"
	if len(names) > 1 {
		subject = "the APIs %s are"
	}
	return fmt.Sprintf("cannot look up %q: "+subject+" unavailable (see 'pando get apiservices')%s",
		e.Name, strings.Join(names, ", "), didYouMean(e.suggestions))
}

// AmbiguousError says that a name fits resources of several API groups.
type AmbiguousError struct {
	// Name is what was asked for.
	Name       string
	Candidates []Resource
}

func (e *AmbiguousError) Error() string {
	names := make([]string, len(e.Candidates))
	for i, r := range e.Candidates {
		names[i] = r.String()
	}
	return fmt.Sprintf("%q is ambiguous; name one of %s", e.Name, strings.Join(names, ", "))
}

// DisruptionBudgetError is the 429 with which a PodDisruptionBudget refuses an eviction.
// It is never retried: how long to wait for a budget is the caller's decision.
type DisruptionBudgetError struct {
	// Reason is the server's message, which names the budget.
	Reason string

	cause error
}

func (e *DisruptionBudgetError) Error() string {
	return "a disruption budget refuses the eviction: " + e.Reason
}

// Unwrap returns the server's *StatusError.
func (e *DisruptionBudgetError) Unwrap() error { return e.cause }

const disruptionBudgetCause metav1.CauseType = "DisruptionBudget"

func typedStatusError(err *apierrors.StatusError) error {
	if cause, ok := apierrors.StatusCause(err, disruptionBudgetCause); ok && apierrors.IsTooManyRequests(err) {
		return &DisruptionBudgetError{Reason: cause.Message, cause: err}
	}
	return err
}

func didYouMean(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return "; did you mean " + strings.Join(names, " or ") + "?"
}
