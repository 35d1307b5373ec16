package diff

import (
	"regexp"
	"strings"

	"github.com/pando-k8s/pando/apply/internal/secrets"

	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/internal/redact"
)

// embeddedSecret matches the copy of a Secret that another tool keeps in an annotation. It may hold earlier values.
var embeddedSecret = regexp.MustCompile(`"(data|stringData)"\s*:`)

// redactFields hides the values in the changes of a Secret, given the Secret before and after.
func redactFields(changes []FieldChange, versions ...*meta.Object) {
	var redactor *redact.Redactor // most changes are to the data alone, which needs no search
	search := func(s string) string {
		if embeddedSecret.MatchString(s) {
			return redact.Placeholder
		}
		if redactor == nil {
			redactor = secrets.Redactor(versions...)
		}
		return redactor.Text(s)
	}
	for i, change := range changes {
		hide := search
		if key, isData := strings.CutPrefix(change.Path, "data"); isData {
			hide = func(string) string { return redact.Placeholder }
			if quoted, ok := strings.CutPrefix(key, `["`); ok && !redact.IsKey(strings.TrimSuffix(quoted, `"]`)) {
				changes[i].Path = "data[" + redact.Placeholder + "]"
			}
		}
		changes[i].Old, changes[i].New = jsontree.MapStrings(change.Old, hide), jsontree.MapStrings(change.New, hide)
	}
}
