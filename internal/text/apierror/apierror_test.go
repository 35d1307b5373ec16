package apierror

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func TestIsImmutable(t *testing.T) {
	path, long := field.NewPath("spec"), map[string]string{"immutable": strings.Repeat("x", 300)}
	for cause, want := range map[*field.Error]bool{
		field.Invalid(path, "a", "field is immutable"):                    true,
		field.Invalid(path, long, "field is immutable"):                   true,
		field.Invalid(path, "a", "failed rule: self == oldSelf"):          true,
		field.Forbidden(path, "updates to statefulset spec are not okay"): true,
		field.Invalid(path, "immutable", "must be a number"):              false,
		field.Invalid(path, long, "must have a name"):                     false,
	} {
		err := apierrors.NewInvalid(schema.GroupKind{Kind: "Job"}, "immutable", field.ErrorList{cause})
		if got := IsImmutable(fmt.Errorf("update: %w", err)); got != want {
			t.Errorf("%v: got %v", cause, got)
		}
	}
	if IsImmutable(nil) || IsImmutable(errors.New("immutable")) {
		t.Error("an error that is not the server's counts as immutable")
	}
}
