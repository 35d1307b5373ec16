package release

import (
	"context"

	"github.com/pando-k8s/pando/internal/addon/chart"
)

// Content is what a release is to consist of.
type Content struct {
	*chart.Rendered
	// Chart reads like "podinfo 6.9.2". Digest covers the chart and the values.
	Chart, Digest string
	// Revision is the .Release.Revision that the chart was rendered with.
	Revision int
	// Parts has the charts of a set that may have several, by release name.
	Parts map[string]Part
	// HooksOf has all hooks of each of Parts, whether or not they are due.
	HooksOf map[string][]chart.Hook
	// HelmValues are in effect only because the Helm release that was taken over had them.
	HelmValues chart.Values
	// IsRollback runs the rollback hooks in place of the upgrade hooks.
	IsRollback bool

	// helm is the release to take over, if any. helmIsCurrent says that it has the same chart and values.
	helm          *helmRelease
	helmIsCurrent bool
}

// Render renders a chart as the next state of this release. It writes nothing.
func (r *Release) Render(
	ctx context.Context, renderer chart.Renderer, c *chart.Chart, values chart.Values,
) (*Content, error) {
	namespace := r.options.Apply.Namespace
	helm, err := findHelmRelease(ctx, r.client, namespace, r.Name)
	if err != nil {
		return nil, err
	}
	content := &Content{Chart: c.String(), helm: helm}
	inherited, revision := chart.Values(r.record.HelmValues), r.record.Revision
	if helm != nil {
		if !r.options.Apply.TakeOver {
			return nil, &HelmOwnsError{namespace, r.Name}
		}
		inherited, revision = helm.Values, helm.Revision
	}
	if !r.options.ResetValues {
		content.HelmValues, values = inherited.Without(values), inherited.Merge(values)
	}
	content.Digest = c.DigestWith(values)
	content.helmIsCurrent = helm != nil && helm.runs(c, values)

	// The same chart and values are rendered as they were before, or a second run would not be unchanged.
	isRepeat := content.helmIsCurrent || (helm == nil && revision > 0 && content.Digest == r.record.Digest)
	if content.Revision = revision; !isRepeat {
		content.Revision = max(revision, r.record.HighestRevision) + 1
	}
	state := chart.Release{
		Name: r.Name, Namespace: namespace, Revision: content.Revision, IsInstall: content.Revision == 1,
	}
	content.Rendered, err = renderer.Render(ctx, c, values, state)
	if isRepeat && state.IsInstall && (err != nil || content.IsRandom) {
		// Some charts draw a new password, or refuse to go on, whenever they are told that this is an install.
		state.IsInstall = false
		content.Rendered, err = renderer.Render(ctx, c, values, state)
	}
	if err != nil {
		return nil, err
	}
	if helm != nil {
		content.Warnings = append(content.Warnings, helm.leftBehind(content.Objects, namespace)...)
	}
	return content, nil
}
