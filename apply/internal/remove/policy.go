package remove

import (
	"slices"
	"strings"

	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
)

// KeepPolicy returns the annotation or label by which an object asks not to be pruned, or "".
func KeepPolicy(obj *meta.Object) string {
	for _, policy := range []struct {
		key    string
		values []string
	}{
		{"pando.dev/prune", []string{"false"}},
		{"helm.sh/resource-policy", []string{"keep"}},
		{"argocd.argoproj.io/sync-options", []string{"prune=false", "prune=confirm", "delete=false", "delete=confirm"}},
		{"kustomize.toolkit.fluxcd.io/prune", []string{"disabled"}},
	} {
		for _, place := range []string{"annotations", "labels"} {
			for value := range strings.SplitSeq(jsontree.Text(obj.Object, "metadata", place, policy.key), ",") {
				if value = strings.TrimSpace(value); slices.Contains(policy.values, strings.ToLower(value)) {
					return policy.key + ": " + value
				}
			}
		}
	}
	return ""
}
