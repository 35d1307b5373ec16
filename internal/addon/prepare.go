package addon

import (
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pando-k8s/pando/internal/addon/chart"
	"github.com/pando-k8s/pando/internal/addon/history"
	"github.com/pando-k8s/pando/internal/addon/release"
)

// prepare finds the content for a goal. It writes nothing.
//
// Charts are rendered once for each input, and after that their objects come from the history. So a check for drift
// runs no template, and what a chart has drawn at random stays as it is.
func (e *Engine) prepare(ctx context.Context, goal Goal) (*delivery, error) {
	d, hasCharts := &delivery{Engine: e, jobs: goal.Jobs}, goal.Fetched.HasCharts()
	if err := d.openRelease(ctx, hasCharts); err != nil {
		return nil, err
	}
	if e.opts.Name == "" && !hasCharts {
		return d, d.render(ctx, goal)
	}
	revisions, err := e.history.List(ctx)
	if err != nil && !apierrors.IsForbidden(err) { // A delivery needs no history, and warns when it cannot add to it.
		return nil, err
	}
	last, input := revisions.Last(), goal.Fetched.RevisionFor(goal.Name, goal.Labels)
	isStored := last != nil && last.Digest == input && last.RollbackTo == 0
	if !isStored || last.Status != history.Succeeded {
		if err := d.claimReleases(ctx, goal); err != nil {
			return nil, err
		}
	}
	if hasCharts && isStored {
		if err := unlessDamaged(d.load(ctx, last)); err != nil {
			return nil, err
		}
	}
	if d.content == nil {
		if err := d.render(ctx, goal); err != nil {
			return nil, err
		}
	}
	if goal.JobsUnknown {
		if err := d.recallJobs(ctx, revisions.LastGood()); err != nil {
			return nil, err
		}
	}
	source := history.Source{Chart: d.content.Charts, AddonRevision: goal.Fetched.Revision}
	for _, resolved := range slices.Backward(goal.Fetched.Resolved) {
		if resolved.Kind == "Git" {
			source.Commit = resolved.Digest
		}
	}
	d.recorder = d.newRecorder(last, history.Run{Digest: input, Source: source, Paths: e.opts.Paths})
	return d, nil
}

func (e *Engine) prepareRollback(ctx context.Context, revision string, jobs []string) (*delivery, error) {
	revisions, err := e.history.List(ctx)
	if err != nil {
		return nil, err
	}
	good := slices.DeleteFunc(slices.Clone(revisions), func(r history.Revision) bool {
		return r.AddonRevision != revision
	}).LastGood()
	if good == nil {
		return nil, fmt.Errorf("the cluster's history does not have revision %s, so it cannot be returned to; "+
			"restore the sources as they were", revision)
	}
	d := &delivery{Engine: e, jobs: jobs, isRollback: true}
	if err := d.load(ctx, good); err != nil {
		return nil, err
	}
	if err := d.openRelease(ctx, d.content.ChartsDigest != ""); err != nil {
		return nil, err
	}
	// The Jobs of that revision have run, though the failed one may have taken their place in jobs.
	d.jobs = slices.Collect(maps.Values(d.content.oneOffs))
	d.recorder = d.newRecorder(revisions.Last(),
		history.Run{Digest: good.Digest, Source: good.Source, RollbackTo: good.Number})
	return d, nil
}

// render sets d.content. Charts and values that are installed already keep their .Release.Revision.
func (d *delivery) render(ctx context.Context, goal Goal) (err error) {
	target := Target{Name: goal.Name, Labels: goal.Labels}
	if !goal.Fetched.HasCharts() {
		d.content, err = goal.Fetched.Render(ctx, target)
		return err
	}
	if target.Cluster, err = chart.Inspect(goal.Config, d.cluster); err != nil {
		return err
	}
	repeatsInstall, asUpgrade := false, false
	target.Release = func(name, digest string) (revision int, isInstall bool) {
		part, isRepeat := d.release.NextPart(name, digest)
		repeatsInstall = repeatsInstall || (isRepeat && part.Revision == 1)
		return part.Revision, part.Revision == 1 && (!isRepeat || !asUpgrade)
	}
	d.content, err = goal.Fetched.Render(ctx, target)
	if repeatsInstall && (err != nil || d.content.IsRandom) {
		// Some charts draw a new password, or refuse to go on, whenever they are told that this is an install.
		asUpgrade = true
		d.content, err = goal.Fetched.Render(ctx, target)
	}
	if err != nil {
		return err
	}
	d.parts = map[string]release.Part{}
	for name, digest := range d.content.ChartDigests {
		d.parts[name], _ = d.release.NextPart(name, digest)
	}
	return nil
}

// recallJobs takes the one-off Jobs of a revision as created.
func (d *delivery) recallJobs(ctx context.Context, good *history.Revision) error {
	if good == nil || len(d.content.oneOffs) == 0 {
		return nil
	}
	stored, err := d.history.Load(ctx, good)
	if err == nil && stored.Addon != nil {
		d.jobs = slices.Collect(maps.Values(stored.Addon.Jobs))
	}
	return unlessDamaged(err)
}
