package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
)

func addonCommands(a *app) []*cobra.Command {
	return []*cobra.Command{newParentCommand("addon", "Preview or deliver an Addon from a file, as the operator would",
		`  pando addon diff -f platform.yaml
  pando addon apply -f platform.yaml --target staging`,
		newAddonDiffCommand(a), newAddonApplyCommand(a))}
}

const addonTargetsHelp = `

The targets are the kubeconfig contexts that --target names. Without that flag, they are the clusters
that the Addon's clusterSelector picks in its namespace of the current context.`

func newAddonDiffCommand(a *app) *cobra.Command {
	job := &addonJob{app: a, preview: true}
	cmd := job.addTo(exitsLikeDiff(&cobra.Command{
		Use:   "diff -f FILE [--target CONTEXT]...",
		Short: "Show what an Addon would change on each of its clusters",
		Long: "Show, field by field, what an Addon would change on each of its clusters. Nothing is written." +
			addonTargetsHelp + "\n\nExits with 0 when there is no change, 1 when there are changes, and 2 on an error.",
		Example: `  pando addon diff -f platform.yaml
  pando addon diff -f platform.yaml --target prod --label prod:env=production -o json`,
	}))
	job.output.allowMarkdown(cmd)
	return cmd
}

func newAddonApplyCommand(a *app) *cobra.Command {
	job := &addonJob{app: a}
	cmd := job.addTo(&cobra.Command{
		Use:   "apply -f FILE [--target CONTEXT]...",
		Short: "Deliver an Addon to its clusters, stage by stage",
		Long: "Deliver an Addon to its clusters in its stages and waves, and wait until each is ready." +
			addonTargetsHelp + "\n\nIt changes nothing that the operator delivers, since the operator would undo that.",
		Example: `  pando addon apply -f platform.yaml --target staging --target prod
  pando addon apply -f platform.yaml --secrets secrets.yaml`,
	})
	cmd.Flags().BoolVar(&job.takeOver, "take-over", false,
		"change a --target that the operator delivered to, once its Addon is paused or deleted")
	return cmd
}

// addonJob is one run of `pando addon diff` or `apply`.
type addonJob struct {
	*app
	files, secrets    []string
	contexts, labels  []string
	preview, takeOver bool
	output            outputFormat
}

func (j *addonJob) addTo(cmd *cobra.Command) *cobra.Command {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVarP(&j.files, "filename", "f", nil,
		"a file or a folder with Addons, or - for standard input; may be repeated")
	flags.StringArrayVar(&j.contexts, "target", nil, "a kubeconfig context to use as a cluster; may be repeated")
	flags.StringArrayVar(&j.labels, "label", nil,
		"a label of a --target, for overrides and stages, as CONTEXT:KEY=VALUE; may be repeated")
	flags.StringArrayVar(&j.secrets, "secrets", nil,
		"a file with the Secrets and ConfigMaps that the Addons name; may be repeated")
	j.output.addTo(cmd)
	_ = cmd.MarkFlagRequired("filename")
	cmd.Args = noArguments
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		for _, name := range []string{"context", "cluster", "server", "user", "token"} {
			if len(j.contexts) > 0 && cmd.Flags().Changed(name) {
				return fmt.Errorf("--%s does not mix with --target, which names whole contexts", name)
			}
		}
		return j.run(cmd.Context())
	}
	return cmd
}

func (j *addonJob) run(ctx context.Context) error {
	runs, err := j.prepare(ctx)
	if err != nil {
		return err
	}
	report := &addonReport{job: j}
	for _, r := range runs {
		r.report = report
		if j.preview {
			err = errors.Join(err, r.diff(ctx))
		} else if err = r.apply(ctx); err != nil {
			break
		}
	}
	if err = errors.Join(ctx.Err(), err, report.finish()); err == nil && j.preview && report.changed {
		return errChanges
	}
	return err
}
