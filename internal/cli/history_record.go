package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/addon/history"
	"github.com/pando-k8s/pando/internal/addon/release"
	"github.com/pando-k8s/pando/internal/cli/ui"
	"github.com/pando-k8s/pando/kube"
)

func (j *manifestJob) addHistoryFlag(cmd *cobra.Command) {
	cmd.Flags().IntVar(&j.historyLimit, "history", 0,
		"keep this many revisions of the set for 'pando rollback'; on for a chart, unless it is 0")
	cmd.Flags().Lookup("history").NoOptDefVal = strconv.Itoa(history.DefaultLimit)
}

func (j *manifestJob) checkHistoryFlag(cmd *cobra.Command) error {
	switch {
	case j.historyLimit < 0:
		return errors.New("--history cannot be negative")
	case j.historyLimit > 0 && j.options.ApplySet == "":
		return errors.New("--history needs --applyset NAME: only a set has revisions")
	case j.chart.location != "" && !cmd.Flags().Changed("history"):
		j.historyLimit = history.DefaultLimit
	}
	return nil
}

// historyRecorder keeps the history of a job's set. Whatever goes wrong with that is a warning.
type historyRecorder struct {
	job   *manifestJob
	store *history.Store
	// run has no Content unless the job is recorded.
	run history.Run
	// isRelease says that the job deletes a release, which removes its own history.
	isRelease bool

	starting sync.WaitGroup
	started  bool
	revision *history.Revision
}

// newHistoryRecorder hooks into the job's callbacks. The revision is written as unfinished while the first objects
// are, so that a run that is killed while it waits is in the history, and one that is refused is not.
func newHistoryRecorder(ctx context.Context, client *kube.Client, job *manifestJob) *historyRecorder {
	set := job.options.ApplySet
	if job.chart.location != "" {
		set = release.SetPrefix + job.chart.release
	}
	r := &historyRecorder{job: job, store: history.New(client, job.options.Namespace, set)}
	if job.historyLimit == 0 || job.dryRun != dryRunNone {
		return r
	}
	start := sync.OnceFunc(func() {
		r.started = true
		// After an error, end tries again and reports it.
		r.starting.Go(func() { r.revision, _ = r.store.Record(ctx, r.run) })
	})
	onProgress, onHook := job.options.OnProgress, job.onHook
	job.options.OnProgress = func(p apply.Progress) {
		if p.Stage == "applying" {
			start()
		}
		onProgress(p)
	}
	job.onHook = func(hook release.HookRun) {
		start()
		onHook(hook)
	}
	return r
}

// prepare must precede the work.
func (r *historyRecorder) prepare(work manifestWork) {
	job := r.job
	_, r.isRelease = work.(releaseWork)
	if job.historyLimit == 0 || job.dryRun != dryRunNone {
		return
	}
	r.run = history.Run{Content: work.stored(job.options), Limit: job.historyLimit, Status: history.Unfinished}
	switch {
	case job.rollback != nil:
		from := job.rollback.revision
		r.run.Digest, r.run.Source, r.run.RollbackTo = from.Digest, from.Source, job.rollback.number
		r.run.Content.Addon = job.rollback.content.Addon
	case job.chart.location != "":
		r.run.Digest, r.run.Source.Chart = r.run.Content.Release.Digest, r.run.Content.Release.Chart
		r.run.Paths = slices.Concat([]string{job.chart.location}, job.chart.valueFiles)
	default:
		for _, source := range job.input.Sources {
			r.run.Paths = append(r.run.Paths, source.Path)
		}
	}
}

// end records how the job ended, with err, or deletes the history with its set. It returns the job's error.
func (r *historyRecorder) end(ctx context.Context, result *release.Result, err error, progress *ui.Progress) error {
	r.starting.Wait()
	if result != nil && r.job.rollback != nil {
		result.RollbackTo = r.job.rollback.number
	}
	var problem error
	switch job := r.job; {
	case ctx.Err() != nil && r.run.Content != nil:
		return cmp.Or(err, ctx.Err())
	case r.run.Content != nil && (result != nil || r.started):
		problem = r.record(ctx, result, err)
	case job.deletes && job.dryRun == dryRunNone && job.options.ApplySet != "" && err == nil && !r.isRelease:
		// Whoever may not list Secrets has never had a history.
		if _, listErr := r.store.List(ctx); !apierrors.IsForbidden(listErr) {
			problem = r.store.Delete(ctx)
		}
	}
	if problem == nil {
		return err
	}
	if ctx.Err() != nil {
		return cmp.Or(err, ctx.Err())
	}
	progress.Log("warning: " + ui.Printable(problem.Error()))
	if result != nil {
		result.Warnings = append(result.Warnings, history.Warning(problem))
	}
	return err
}

func (r *historyRecorder) record(ctx context.Context, result *release.Result, runErr error) (err error) {
	run := r.run
	run.Status, run.Changed, run.Waited = history.Succeeded, result != nil && result.Changed(), r.job.waits()
	if runErr != nil {
		run.Status = history.Failed
	}
	if r.revision != nil {
		err = r.store.Finish(ctx, r.revision, run.Status)
	} else {
		r.revision, err = r.store.Record(ctx, run)
	}
	if result != nil && r.revision != nil {
		result.Revision = r.revision.Number
	}
	return err
}
