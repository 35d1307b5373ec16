package apply

import (
	"errors"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/internal/redact"
)

// concealer keeps the values of Secrets out of results and errors.
type concealer struct{ redactor *redact.Redactor }

// concealerFor gathers the values of those objects that are Secrets. An object may be nil.
func concealerFor(objects ...*object) concealer {
	c := concealer{&redact.Redactor{}}
	for _, obj := range objects {
		if obj != nil && kindOf(obj) == kindSecret {
			c.redactor.AddSecret(obj.Object)
		}
	}
	return c
}

func (c concealer) text(s string) string { return c.redactor.Text(s) }

// concealError keeps of a Secret's error the concealed message and the status code, and nothing that could echo the body.
func concealError(err error, objects ...*object) error {
	c := concealerFor(objects...)
	if c.redactor.IsZero() {
		return err
	}
	safe := &reworded{message: c.text(err.Error())}
	var status *apierrors.StatusError
	if errors.As(err, &status) {
		safe.cause = &apierrors.StatusError{ErrStatus: metav1.Status{
			Status: metav1.StatusFailure, Code: status.Status().Code, Reason: status.Status().Reason, Message: safe.message,
		}}
	}
	return safe
}

// embeddedSecret matches the copy of a Secret that another tool keeps in an annotation. It may hold earlier values.
var embeddedSecret = regexp.MustCompile(`"(data|stringData)"\s*:`)

// concealFields hides the values in the changes of a Secret, given the Secret before and after.
func concealFields(changes []FieldChange, secrets ...*object) {
	var c concealer // most changes are to the data alone, which needs no search
	search := func(s string) string {
		if embeddedSecret.MatchString(s) {
			return redact.Placeholder
		}
		if c.redactor == nil {
			c = concealerFor(secrets...)
		}
		return c.text(s)
	}
	for i, change := range changes {
		hide := search
		if key, isData := strings.CutPrefix(change.Path, "data"); isData {
			hide = func(string) string { return redact.Placeholder }
			if quoted, ok := strings.CutPrefix(key, `["`); ok && !redact.IsKey(strings.TrimSuffix(quoted, `"]`)) {
				changes[i].Path = "data[" + redact.Placeholder + "]"
			}
		}
		changes[i].Old, changes[i].New = mapStrings(change.Old, hide), mapStrings(change.New, hide)
	}
}

// mapStrings returns a copy of value with every string passed through edit.
func mapStrings(value any, edit func(string) string) any {
	switch v := value.(type) {
	case string:
		return edit(v)
	case map[string]any:
		edited := make(map[string]any, len(v))
		for name, child := range v {
			edited[name] = mapStrings(child, edit)
		}
		return edited
	case []any:
		edited := make([]any, len(v))
		for i, child := range v {
			edited[i] = mapStrings(child, edit)
		}
		return edited
	}
	return value
}
