package send

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/plan"
	"github.com/pando-k8s/pando/apply/internal/servererr"
	"github.com/pando-k8s/pando/internal/text/apierror"
)

// Explain rewords an error of the server, and adds the remedy where there is one.
func (s Sender) Explain(err error, it *plan.Item) error {
	var done *servererr.Reworded
	var status *apierrors.StatusError
	if errors.As(err, &done) || !errors.As(err, &status) {
		return err
	}
	details := status.Status().Details
	switch {
	case len(servererr.Conflicts(err)) > 0:
		return s.ConflictError(servererr.Conflicts(err), it, false)
	case apierrors.IsInvalid(err) && len(apierror.Causes(err)) > 0:
		var problems []string
		for _, cause := range apierror.Causes(err) {
			problems = append(problems, briefCause(cause))
		}
		return &servererr.Reworded{Message: strings.Join(slices.Compact(problems), "; "), Cause: err}
	case apierrors.IsNotFound(err) && details != nil && details.Kind == "namespaces" &&
		it.Key.Kind != meta.KindNamespace:
		message := fmt.Sprintf("namespace %q does not exist; add it to the input, or create it first", details.Name)
		return &servererr.Reworded{Message: message, Cause: err}
	}
	return err
}

// briefCause puts the field before the message of a cause.
func briefCause(cause metav1.StatusCause) string {
	// For a value that it cannot decode, the server quotes the whole object.
	if rest, isValue := strings.CutPrefix(cause.Message, "Invalid value: "); isValue && cause.Field == "patch" {
		if object, err := strconv.QuotedPrefix(rest); err == nil {
			return "a value is not valid" + rest[len(object):]
		}
	}
	if cause.Field == "" || cause.Field == "<nil>" {
		return apierror.CauseMessage(cause)
	}
	return cause.Field + ": " + apierror.CauseMessage(cause)
}

// ConflictError describes conflicts, in an error that apierrors.IsConflict recognises. withTool says that one of
// them is with another installer.
func (s Sender) ConflictError(conflicts []servererr.Conflict, it *plan.Item, withTool bool) error {
	fields := map[string][]string{}
	var causes []metav1.StatusCause
	for _, c := range conflicts {
		fields[c.Manager] = append(fields[c.Manager], c.Field)
		causes = append(causes, metav1.StatusCause{
			Type:    metav1.CauseTypeFieldManagerConflict,
			Message: fmt.Sprintf("conflict with %q", c.Manager), Field: "." + c.Field,
		})
	}
	var parts []string
	for _, manager := range jsontree.SortedKeys(fields) {
		parts = append(parts, fmt.Sprintf("%q owns %s", manager, strings.Join(fields[manager], ", ")))
	}
	message := "conflict: " + strings.Join(parts, "; ") + s.Opts.Advice(plan.ReasonConflict, it.Change.Object)
	if withTool {
		message += s.Opts.Advice(plan.ReasonToolConflict, it.Change.Object)
	}
	return &servererr.Reworded{Message: message, Cause: apierrors.NewApplyConflict(causes, message)}
}
