package cli

import (
	"context"
	"slices"

	"k8s.io/client-go/rest"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/addon/chart"
	"github.com/pando-k8s/pando/internal/addon/history"
	"github.com/pando-k8s/pando/internal/addon/release"
	"github.com/pando-k8s/pando/internal/cli/ui"
	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

// manifestWork is what a job does once its input is read: to plain objects, or to a release with hooks.
type manifestWork interface {
	// do applies or deletes the input, or previews that if dryRun says so.
	// A nil result means that the input was refused.
	do(ctx context.Context, dryRun string) (*release.Result, error)
	// finish runs after a successful apply or delete, once its result has been printed.
	finish(ctx context.Context, result *release.Result, progress *ui.Progress) error
	// isEmpty reports whether the input has no objects.
	isEmpty() bool
	// input returns what is to be applied. It is nil if a release is deleted.
	input() *release.Content
	// stored returns what the set's history keeps of the input.
	stored(options apply.Options) *history.Content
}

// prepareWork reads the job's input, and writes nothing.
func (a *app) prepareWork(
	ctx context.Context, config *rest.Config, client *kube.Client, job *manifestJob,
) (manifestWork, error) {
	if job.rollback != nil {
		return job.rollback.prepare(ctx, client, job)
	}
	if job.chart.location != "" {
		return a.prepareChart(ctx, config, client, job)
	}
	if job.deletes && job.options.ApplySet != "" {
		if found, err := release.Find(ctx, client, job.releaseOptions()); found != nil || err != nil {
			return releaseWork{release: found}, err
		}
	}
	charts := newKustomizer(config, client, job.options.Namespace)
	job.input.RenderCharts = charts.RenderCharts
	objects, warnings, err := a.readManifests(ctx, client, job)
	if err != nil {
		return nil, err
	}
	warnings, job.kustomizedCharts = slices.Concat(charts.Warnings, warnings), charts.Digests
	if charts.HasHooks && !job.deletes {
		return prepareKustomizedCharts(ctx, client, job, charts, objects, warnings)
	}
	return plainWork{apply.New(client, job.options), job, objects, warnings}, nil
}

func (j *manifestJob) waits() bool { return j.wait || j.options.WaitForJobs }

func previewOf(dryRun string) release.Preview {
	if dryRun == dryRunClient {
		return (*apply.Applier).Estimate
	}
	return (*apply.Applier).Plan
}

// plainWork applies or deletes objects that have no hooks.
type plainWork struct {
	applier  *apply.Applier
	job      *manifestJob
	objects  []manifest.Object
	warnings []manifest.Warning
}

func (w plainWork) isEmpty() bool { return len(w.objects) == 0 }

func (w plainWork) input() *release.Content {
	return &release.Content{Rendered: &chart.Rendered{Objects: w.objects}}
}

func (w plainWork) stored(options apply.Options) *history.Content {
	return &history.Content{Objects: w.objects, Options: history.OptionsOf(options)}
}

func (w plainWork) do(ctx context.Context, dryRun string) (*release.Result, error) {
	operation := previewOf(dryRun)
	switch {
	case w.job.deletes && dryRun == dryRunNone:
		operation = (*apply.Applier).Delete
	case w.job.deletes:
		operation = (*apply.Applier).PlanDelete
	case dryRun == dryRunNone:
		operation = (*apply.Applier).Apply
	}
	result, err := operation(w.applier, ctx, w.objects)
	if result == nil {
		return nil, err
	}
	result.Warnings = slices.Concat(w.warnings, result.Warnings)
	return &release.Result{Result: result}, err
}

func (w plainWork) finish(ctx context.Context, result *release.Result, _ *ui.Progress) error {
	if !w.job.waits() {
		return nil
	}
	return w.applier.Wait(ctx, result.Result)
}

// releaseWork installs content as a release, or deletes the release if there is no content.
type releaseWork struct {
	release *release.Release
	content *release.Content
}

func (w releaseWork) isEmpty() bool { return w.content == nil || len(w.content.Objects) == 0 }

func (w releaseWork) input() *release.Content { return w.content }

func (w releaseWork) stored(options apply.Options) *history.Content { return w.content.Stored(options) }

func (w releaseWork) do(ctx context.Context, dryRun string) (result *release.Result, err error) {
	switch {
	case w.content == nil && dryRun == dryRunNone:
		result, err = w.release.Delete(ctx)
	case w.content == nil:
		result, err = w.release.PlanDelete(ctx)
	case dryRun == dryRunNone:
		result, err = w.release.Apply(ctx, w.content)
	default:
		result, err = w.release.Plan(ctx, w.content, previewOf(dryRun))
	}
	return result, withChartRemedy(err)
}

// finish shows the chart's notes. The release has waited already, since hooks may follow the wait.
func (w releaseWork) finish(_ context.Context, result *release.Result, progress *ui.Progress) error {
	if w.content != nil && w.content.Notes != "" && result.Pending {
		progress.Log("\nNotes of " + ui.Printable(w.content.Chart+":\n"+w.content.Notes))
	}
	return nil
}
