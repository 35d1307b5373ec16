package apply

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/internal/text/apierror"
)

// conflict is a field that an apply wants to change and someone else owns.
type conflict struct {
	manager, field string
}

// conflictsIn reads the causes of an apply's 409.
func conflictsIn(err error) []conflict {
	var conflicts []conflict
	for _, cause := range apierror.Causes(err) {
		if cause.Type != metav1.CauseTypeFieldManagerConflict {
			continue
		}
		manager := strings.TrimPrefix(cause.Message, "conflict with ")
		if quoted, err := strconv.QuotedPrefix(manager); err == nil {
			manager, _ = strconv.Unquote(quoted)
		}
		conflicts = append(conflicts, conflict{manager: manager, field: strings.TrimPrefix(cause.Field, ".")})
	}
	return conflicts
}

// conflicts returns the fields of applied that differ between before and after, and whose owners do not yield.
func (o *ownership) conflicts(applied fieldSet, want, before, after *object) (found []conflict) {
	ours := applied.leaves()
	for _, other := range o.others {
		if other.yields() || other.role == rolePredecessor {
			continue
		}
		shared := ours.minus(ours.outside(other.fields)).where(want.Object, nil, func(_ string, value, _ any) bool {
			return mapAt(value) == nil || !isEmpty(value) // {} says nothing of what is in the map
		})
		changed := shared.where(before.Object, after.Object, func(_ string, a, b any) bool { return !sameJSON(a, b) })
		for _, path := range changed.paths("") {
			found = append(found, conflict{manager: other.manager(), field: path})
		}
	}
	return found
}

// conflictError words conflicts, which the server or ownership.conflicts has found, and is one to apierrors.
// owners may be nil.
func conflictError(conflicts []conflict, owners *ownership, id ObjectID, opts *Options) error {
	fields := map[string][]string{}
	var causes []metav1.StatusCause
	for _, c := range conflicts {
		fields[c.manager] = append(fields[c.manager], c.field)
		causes = append(causes, metav1.StatusCause{
			Type:    metav1.CauseTypeFieldManagerConflict,
			Message: fmt.Sprintf("conflict with %q", c.manager), Field: "." + c.field,
		})
	}
	var parts []string
	for _, manager := range sortedKeys(fields) {
		parts = append(parts, fmt.Sprintf("%q owns %s", manager, strings.Join(fields[manager], ", ")))
	}
	message := "conflict: " + strings.Join(parts, "; ") + opts.advice(ReasonConflict, id)
	if owners != nil && slices.ContainsFunc(owners.others, func(o *owner) bool {
		return o.role == roleTool && fields[o.manager()] != nil
	}) {
		message += opts.advice(ReasonToolConflict, id)
	}
	return &reworded{message, apierrors.NewApplyConflict(causes, message)}
}
