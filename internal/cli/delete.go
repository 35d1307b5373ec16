package cli

import (
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func newDeleteCommand(a *app) *cobra.Command {
	job := manifestJob{deletes: true}
	var cascade string
	cmd := &cobra.Command{
		Use:   "delete (-f PATH | -k DIR)... | --applyset NAME",
		Short: "Delete the objects of some manifests, or of a set",
		Long: `Delete objects, in the reverse of the order that installs them.

With -f or -k, every object named there is deleted, a Namespace with all that it contains.
With --applyset, the rules of pruning apply: data, and whatever contains objects from outside the set, is kept.
The name of a chart's release names its set, and its delete hooks run.
At a terminal, it shows what will go and asks first.`,
		Example: `  pando delete -f manifests/ --dry-run
  pando delete --applyset shop --wait`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			job.options.Cascade = propagationOf(cascade)
			_, err := a.runManifestJob(cmd.Context(), &job)
			return err
		},
	}
	job.addFlags(cmd)
	flags := cmd.Flags()
	flags.Var(oneOf(&cascade, "background", "background", "foreground", "orphan"), "cascade",
		"delete dependents after the object, before it, or not at all")
	flags.VarPF(oneOf(&job.dryRun, dryRunNone, dryRunServer, dryRunClient, dryRunNone), "dry-run", "",
		"only say what would be deleted").NoOptDefVal = dryRunServer
	job.addYesFlag(cmd)
	cmd.MarkFlagsOneRequired("filename", "kustomize", "applyset")
	cmd.MarkFlagsMutuallyExclusive("filename", "applyset")
	cmd.MarkFlagsMutuallyExclusive("kustomize", "applyset")
	return cmd
}

func propagationOf(cascade string) metav1.DeletionPropagation {
	switch cascade {
	case "foreground":
		return metav1.DeletePropagationForeground
	case "orphan":
		return metav1.DeletePropagationOrphan
	}
	return metav1.DeletePropagationBackground
}
