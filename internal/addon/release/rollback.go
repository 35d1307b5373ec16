package release

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/addon/chart"
	"github.com/pando-k8s/pando/internal/addon/history"
	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

// Stored returns what a history keeps of the content. It has no CRD of crds/: going back to an older one could
// drop the fields and versions of objects that others have stored since.
func (c *Content) Stored(options apply.Options) *history.Content {
	stored := &history.Content{
		Objects: c.Objects, Options: history.OptionsOf(options),
		Release: &history.Release{Chart: c.Chart, Digest: c.Digest, Revision: c.Revision},
	}
	if len(c.HelmValues) > 0 {
		stored.Release.HelmValues, _ = json.Marshal(storedValues(c.HelmValues)) // They came from JSON.
	}
	for _, hook := range c.Hooks {
		stored.Hooks = append(stored.Hooks, hook.Object)
	}
	return stored
}

// RollbackContent returns the content that brings back what Stored returned. As in Helm, the rollback hooks are those
// of that revision. Once it is applied, the record says that its chart and values are installed.
func RollbackContent(stored *history.Content) *Content {
	r := cmp.Or(stored.Release, &history.Release{})
	content := &Content{
		Rendered: &chart.Rendered{Objects: stored.Objects}, IsRollback: true,
		Chart: r.Chart, Digest: r.Digest, Revision: r.Revision,
	}
	content.Parts, content.HooksOf = PartsOf(stored)
	_ = json.Unmarshal(r.HelmValues, (*storedValues)(&content.HelmValues)) // It is empty, or from Stored.
	for _, object := range stored.Hooks {
		content.Hooks = append(content.Hooks, chart.Hook{Object: object})
	}
	return content
}

// PartsOf returns the charts of an addon's revision, and the hooks of each.
func PartsOf(stored *history.Content) (map[string]Part, map[string][]chart.Hook) {
	parts, hooksOf, hooks := map[string]Part{}, map[string][]chart.Hook{}, stored.Hooks
	for _, part := range cmp.Or(stored.Addon, &history.Addon{}).Charts {
		parts[part.Release] = Part{Digest: part.Digest, Revision: part.Revision}
		for range min(part.Hooks, len(hooks)) {
			hooksOf[part.Release], hooks = append(hooksOf[part.Release], chart.Hook{Object: hooks[0]}), hooks[1:]
		}
	}
	return parts, hooksOf
}

// withoutMovedCRDs leaves out the CRDs that a revision had as templates, and that have moved to crds/ since.
func (r *Release) withoutMovedCRDs(ctx context.Context, objects []manifest.Object) ([]manifest.Object, error) {
	isTemplateCRD := func(o manifest.Object) bool {
		return o.GetKind() == customResourceDefinitions.Kind && o.GetAnnotations()[pruneAnnotation] == ""
	}
	if !slices.ContainsFunc(objects, isTemplateCRD) {
		return objects, nil
	}
	moved := map[string]bool{}
	for crd, err := range r.client.List(ctx, customResourceDefinitions, kube.ListOptions{MetadataOnly: true}) {
		if err != nil {
			return nil, fmt.Errorf("list the CRDs: %w", err)
		}
		moved[crd.GetName()] = crd.GetAnnotations()[pruneAnnotation] != ""
	}
	return slices.DeleteFunc(slices.Clone(objects), func(o manifest.Object) bool {
		return isTemplateCRD(o) && moved[o.GetName()]
	}), nil
}

// countCRDsAsUnchanged is for a rollback, where the CRDs of crds/ look like members that the chart no longer has.
func countCRDsAsUnchanged(changes []apply.Change) {
	for i, change := range changes {
		if change.Action == apply.Keep && change.Object.Kind == customResourceDefinitions.Kind &&
			strings.Contains(change.Note, pruneAnnotation) {
			changes[i].Action, changes[i].Note = apply.Unchanged, ""
		}
	}
}
