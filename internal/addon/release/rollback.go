package release

import (
	"strings"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/addon/chart"
	"github.com/pando-k8s/pando/internal/addon/history"
)

// Stored returns what a history keeps of the content. It has no CRD of crds/: going back to an older one could
// drop the fields and versions of objects that others have stored since.
func (c *Content) Stored(options apply.Options) *history.Content {
	stored := &history.Content{
		Objects: c.Objects, Options: history.OptionsOf(options),
		Release: &history.Release{Chart: c.Chart, Digest: c.Digest, Revision: c.Revision, HelmValues: c.HelmValues},
	}
	for _, hook := range c.Hooks {
		stored.Hooks = append(stored.Hooks, hook.Object)
	}
	return stored
}

// RollbackContent returns the content that brings back what Stored returned. As in Helm, the rollback hooks are those
// of that revision. Once it is applied, the record says that its chart and values are installed.
func RollbackContent(stored *history.Content) *Content {
	content := &Content{
		Rendered: &chart.Rendered{Objects: stored.Objects}, IsRollback: true,
		Chart: stored.Release.Chart, Digest: stored.Release.Digest,
		Revision: stored.Release.Revision, HelmValues: stored.Release.HelmValues,
	}
	for _, object := range stored.Hooks {
		content.Hooks = append(content.Hooks, chart.Hook{Object: object})
	}
	return content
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
