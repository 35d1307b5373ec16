package cli

import (
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/pando-k8s/pando/internal/addon/release"
)

func newApplyCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply (-f PATH | -k DIR)... | --chart CHART --release NAME",
		Short: "Make the cluster match manifests or a Helm chart",
		Long: `Make the cluster match manifests or a Helm chart.

All input is checked before the first write. Namespaces and CRDs go first, webhooks last, and an
object that already matches is not written. 'pando diff' shows beforehand what this will do.`,
		Example: `  pando apply -f manifests/ --wait
  pando apply -k overlays/prod --applyset shop --prune
  pando apply --chart oci://registry.example/charts/web --chart-version 1.2.3 --release web --values web.yaml`,
		Args: noArguments,
	}
	job := newApplyJob(cmd, dryRunNone)
	job.plan.addFollowFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		_, err := job.run(cmd, a)
		return err
	}
	return cmd
}

func newDiffCommand(a *app) *cobra.Command {
	cmd := exitsLikeDiff(&cobra.Command{
		Use:   "diff (-f PATH | -k DIR)... | --chart CHART --release NAME",
		Short: "Show what apply would change",
		Long: `Show, field by field, what 'pando apply' would do with the same flags. Nothing is written.

Exits with 0 when there is no change, 1 when there are changes, and 2 on an error.`,
		Example: `  pando diff -f manifests/
  pando diff -k overlays/prod --applyset shop --prune -o json`,
		Args: noArguments,
	})
	job := newApplyJob(cmd, dryRunServer)
	job.fields = true
	job.plan.addSaveFlag(cmd)
	job.output.allowMarkdown(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if job.dryRun == dryRunNone {
			job.dryRun = dryRunServer
		}
		result, err := job.run(cmd, a)
		if err == nil && result.Changed() {
			return errChanges
		}
		return err
	}
	return cmd
}

// applyJob is a manifestJob with the flags that apply and diff share.
type applyJob struct {
	manifestJob
	serverSide bool
}

func newApplyJob(cmd *cobra.Command, dryRun string) *applyJob {
	job := &applyJob{}
	job.addFlags(cmd)
	job.chart.addTo(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&job.options.Prune, "prune", false, "delete members of the set that the input no longer has")
	flags.BoolVar(&job.options.AllowEmpty, "allow-empty", false,
		"let --prune continue although an input has no objects")
	flags.Var(limitFlag{&job.options.MaxPrune}, "max-prune",
		"change nothing if more members than this would be pruned, as a number or a percentage")
	job.addYesFlag(cmd)
	flags.VarPF(oneOf(&job.dryRun, dryRun, dryRunServer, dryRunClient, dryRunNone), "dry-run", "",
		"write nothing: server has the server try each change, client only reads").NoOptDefVal = dryRunServer
	flags.BoolVar(&job.serverSide, "server-side", true,
		"merge on the server; false shares kubectl's last-applied annotation")
	job.addWriteFlags(cmd)
	job.addHistoryFlag(cmd)
	return job
}

// addWriteFlags adds the flags that rollback has too.
func (j *manifestJob) addWriteFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&j.options.ForceConflicts, "force-conflicts", false,
		"take the fields that the manifests set from a controller or another tool")
	flags.BoolVar(&j.options.TakeOver, "take-over", false,
		"replace the tool that installed the objects: its fields are removed unless the manifests set them")
	flags.BoolVar(&j.options.Recreate, "recreate", false,
		"delete and create an object whose change cannot be made in place")
	flags.BoolVar(&j.options.FullCheck, "full-check", false,
		"ask the server about every object, to see changed defaults and admission")
	flags.BoolVar(&j.options.WaitForJobs, "wait-for-jobs", false,
		"like --wait, and wait until each Job has succeeded")
}

func (j *applyJob) run(cmd *cobra.Command, a *app) (*release.Result, error) {
	if err := j.chart.check(cmd); err != nil {
		return nil, err
	}
	if j.chart.location != "" {
		j.options.ApplySet, j.options.Prune = j.chart.release, true
	} else if !cmd.Flags().Changed("filename") && !cmd.Flags().Changed("kustomize") {
		return nil, errors.New("name the manifests with -f PATH or -k DIR, or a chart with --chart")
	}
	if j.options.Prune && j.options.ApplySet == "" {
		return nil, errors.New("--prune needs --applyset NAME: only members of a set are pruned")
	}
	if j.options.PruneData && !j.options.Prune {
		return nil, errors.New("--prune-data needs --prune")
	}
	if j.options.MaxPrune != nil && !j.options.Prune {
		return nil, errors.New("--max-prune needs --prune")
	}
	if err := j.checkHistoryFlag(cmd); err != nil {
		return nil, err
	}
	if err := j.checkPlanIsOutsideInput(); err != nil {
		return nil, err
	}
	j.options.ClientSide = !j.serverSide
	return a.runManifestJob(cmd.Context(), &j.manifestJob)
}

// limitFlag reads a number or a percentage, which the Applier checks.
type limitFlag struct{ limit **intstr.IntOrString }

func (f limitFlag) Set(text string) error {
	*f.limit = new(intstr.Parse(text))
	return nil
}

func (f limitFlag) String() string {
	if *f.limit == nil {
		return ""
	}
	return (*f.limit).String()
}

func (limitFlag) Type() string { return "N|P%" }
