package apply

import (
	"fmt"
	"slices"
	"strings"
)

// whyLeftOut says why an object is no part of an install: it is a hook that Helm or Argo CD would run only on
// another occasion. A pre-delete Job, applied with the rest, would drop the database at once.
func whyLeftOut(obj *object) string {
	annotations := mapAt(obj.Object, "metadata", "annotations")
	for _, tool := range []struct {
		name, annotation string
		occasions        []string
	}{
		{"Helm", "helm.sh/hook", []string{"pre-delete", "post-delete", "pre-rollback", "post-rollback",
			"test", "test-success", "test-failure"}},
		{"Argo CD", "argocd.argoproj.io/hook", []string{"predelete", "postdelete", "syncfail", "skip"}},
	} {
		hooks := strings.FieldsFunc(text(annotations, tool.annotation), func(r rune) bool { return r == ',' || r == ' ' })
		if len(hooks) > 0 && !slices.ContainsFunc(hooks, func(hook string) bool {
			return !slices.Contains(tool.occasions, strings.ToLower(hook))
		}) {
			return fmt.Sprintf("it is left out, since %s runs it only as a %s hook; remove its annotation %s to apply it",
				tool.name, strings.Join(hooks, " or "), tool.annotation)
		}
	}
	return ""
}

// omission is an object of the input that a run leaves out.
type omission struct {
	// before is how many items precede it.
	before int
	change Change
}

// withOmissions puts the omitted objects back among the changes of the items, in the input's order.
func withOmissions(changes []Change, omissions []omission) []Change {
	if len(omissions) == 0 {
		return changes
	}
	var all []Change
	next := 0
	for _, omitted := range omissions {
		all, next = append(append(all, changes[next:omitted.before]...), omitted.change), omitted.before
	}
	return append(all, changes[next:]...)
}
