package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/addon/release"
	"github.com/pando-k8s/pando/internal/cli/remedy"
	"github.com/pando-k8s/pando/internal/cli/ui"
	"github.com/pando-k8s/pando/manifest"
)

func manifestCommands(a *app) []*cobra.Command {
	return []*cobra.Command{
		newApplyCommand(a), newDiffCommand(a), newDeleteCommand(a),
		newSetsCommand(a), newHistoryCommand(a), newRollbackCommand(a),
	}
}

const (
	dryRunNone   = "none"
	dryRunServer = "server"
	dryRunClient = "client"
)

// manifestJob is one run of apply, diff or delete, as its flags describe it.
type manifestJob struct {
	input   manifest.Input
	chart   chartFlags
	dialect manifest.Dialect
	options apply.Options
	dryRun  string
	wait    bool
	output  outputFormat
	fields  bool
	schemas bool
	deletes bool // it is the delete command
	yes     bool
	// historyLimit is how many revisions the set keeps. With 0, the job is not recorded.
	historyLimit int
	rollback     *rollbackTarget
	// cluster names the cluster in the notice about deletions. If it is empty, there is no notice.
	cluster string
	onHook  func(release.HookRun)
	plan    planFlags
	// kustomizedCharts has a digest for each of the helmCharts, once the input is read.
	kustomizedCharts []string
}

// addFlags adds the flags that all three commands have.
func (j *manifestJob) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.VarP(sourceFlag{input: &j.input}, "filename", "f",
		"a file, a folder, a URL, or - for standard input; may be repeated")
	flags.BoolVarP(&j.input.Recursive, "recursive", "R", false, "read the folders inside a folder too")
	flags.VarP(sourceFlag{input: &j.input, kustomize: true}, "kustomize", "k",
		"a folder with a kustomization; may be repeated, and mixed with -f")
	flags.VarPF(oneOf(&j.dialect, "", manifest.Kubectl, manifest.Kustomize, manifest.Ansible), "append-hash", "",
		"add a content hash to the names of ConfigMaps and Secrets").NoOptDefVal = string(manifest.Kubectl)
	flags.StringVar(&j.options.ApplySet, "applyset", "",
		"the set that the objects belong to: NAME, secret/NAME or configmap/NAME")
	flags.BoolVar(&j.options.PruneData, "prune-data", false, "prune volumes, their claims and SubNamespaces too")
	flags.StringVar(&j.options.FieldManager, "field-manager", "pando",
		"the owner that the server records for applied fields")
	flags.BoolVar(&j.wait, "wait", false, "wait until applied objects are ready and deleted ones are gone")
	flags.DurationVar(&j.options.Timeout, "timeout", 5*time.Minute, "how long to wait")
	flags.BoolVar(&j.chart.noHooks, "no-hooks", false, "do not run the hooks of charts")
	j.output.addTo(cmd)
	if cmd.Annotations[previewAnnotation] != "" {
		flags.BoolVar(&j.schemas, "show-schema", false,
			"list each change to the schema of a CRD, in place of a summary")
	}
}

// noArguments refuses positional arguments, which usually mean that -f was left out.
func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q: each file or folder needs its own -f, "+
			"and a flag's value its '='; see '%s --help'", args[0], cmd.CommandPath())
	}
	return nil
}

// runManifestJob does the job on the cluster that the connection flags name.
func (a *app) runManifestJob(ctx context.Context, job *manifestJob) (*release.Result, error) {
	tuneGarbageCollector()
	config, err := a.connection.restConfig()
	if err != nil {
		return nil, err
	}
	if job.options.Namespace, job.options.EnforceNamespace, err = a.connection.namespace(); err != nil {
		return nil, err
	}
	job.cluster = a.connection.describe()
	if job.options.ApplySet != "" {
		job.options.EnforceNamespace = false // -n also places the set's parent, and a set may span namespaces
	}
	return a.runManifestJobOn(ctx, config, job)
}

// applyPaths applies files and folders to the cluster of config, and prints the result.
func (a *app) applyPaths(ctx context.Context, config *rest.Config, paths []string) error {
	job := &manifestJob{input: manifest.Input{Paths: paths, Recursive: true}, dryRun: dryRunNone}
	_, err := a.runManifestJobOn(ctx, config, job)
	return err
}

func (a *app) runManifestJobOn(ctx context.Context, config *rest.Config, job *manifestJob) (*release.Result, error) {
	client, err := a.connection.clientFor(config)
	if err != nil {
		return nil, err
	}
	progress := ui.NewProgress(a.ErrOut)
	defer progress.Stop()
	job.options.Remedy = remedy.Flags
	job.options.OnProgress = func(p apply.Progress) { showProgress(progress, p) }
	job.onHook = func(hook release.HookRun) {
		progress.Log(ui.Printable(fmt.Sprintf("running the %s hook %s", hook.Event, hook.Object)))
	}
	recorder := newHistoryRecorder(ctx, client, job)
	planner := &manifestPlanner{app: a, config: config, client: client, job: job}
	work, err := planner.prepare(ctx)
	if err != nil {
		return nil, err
	}
	recorder.prepare(work)
	if err := a.confirmDeletion(ctx, job, work, progress); err != nil {
		return nil, err
	}
	result, err := planner.do(ctx, work)
	if result == nil {
		return nil, recorder.end(ctx, nil, inputError(err), progress)
	}
	failed := err != nil
	describeSources(ctx, client, job, work, result.Result)
	for _, warning := range result.Warnings {
		line := ui.Printable(warning.Position.String() + ": " + warning.Message)
		progress.Log(ui.StyleFor(a.ErrOut).Yellow("warning: ") + line)
	}
	if notice := job.deletionNotice(result.Result); notice != "" {
		progress.Log(notice)
	}

	report := ui.Report{Preview: job.dryRun != dryRunNone, Fields: job.fields, Schemas: job.schemas, Release: result}
	report.Markdown = job.output == markdownOutput
	if job.output != jsonOutput {
		progress.Clear()
		err = errors.Join(err, report.Write(a.Out, result.Result))
	}
	if err == nil && !report.Preview {
		err = work.finish(ctx, result, progress)
	}
	err = recorder.end(ctx, result, err, progress)
	if job.output == jsonOutput {
		progress.Stop()
		err = errors.Join(err, report.WriteJSON(a.Out, result.Result))
	}
	if failed && !report.Preview && ctx.Err() == nil {
		err = fmt.Errorf("%w\nfix the error above, and run the same command again to finish", err)
	}
	return result, err
}

func showProgress(display *ui.Progress, p apply.Progress) {
	display.Count(fmt.Sprintf("%s %d/%d", p.Stage, p.Done, p.Total))
	switch subject := "waiting for " + p.Object.String(); {
	case p.Object.Kind == "", p.Object.Kind == "CustomResourceDefinition":
		// A CRD is established too quickly to be worth a line.
	case p.Reason == "":
		display.Drop(subject)
	default:
		display.Set(subject, p.Reason)
	}
}
