package load

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
)

// whyLeftOut says why an object is not part of an install: it is a hook that Helm or Argo CD would run only on
// another event. A pre-delete Job, applied with the rest, would drop the database at once.
func whyLeftOut(obj *meta.Object) string {
	annotations := jsontree.Map(obj.Object, "metadata", "annotations")
	isSeparator := func(r rune) bool { return r == ',' || r == ' ' }
	for _, tool := range []struct {
		name, annotation string
		events           []string
	}{
		{"Helm", "helm.sh/hook", []string{"pre-delete", "post-delete", "pre-rollback", "post-rollback",
			"test", "test-success", "test-failure"}},
		{"Argo CD", "argocd.argoproj.io/hook", []string{"predelete", "postdelete", "syncfail", "skip"}},
	} {
		hooks := strings.FieldsFunc(jsontree.Text(annotations, tool.annotation), isSeparator)
		if len(hooks) > 0 && !slices.ContainsFunc(hooks, func(hook string) bool {
			return !slices.Contains(tool.events, strings.ToLower(hook))
		}) {
			return fmt.Sprintf("it is left out, since %s runs it only as a %s hook; "+
				"remove its annotation %s to apply it", tool.name, strings.Join(hooks, " or "), tool.annotation)
		}
	}
	return ""
}
