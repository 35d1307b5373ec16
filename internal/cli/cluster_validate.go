package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/pando-k8s/pando/internal/cluster/resolve"
)

func newClusterValidateCommand(a *app) *cobra.Command {
	var files clusterFiles
	cmd := &cobra.Command{
		Use:   "validate -f FILE",
		Short: "Check a Cluster's file without connecting to any host",
		Long: `List every error in a Cluster's file with its line: unknown fields, bad values, flags and
feature gates that its release rejects, and errors in the manifests of its addons.
With --secrets, it also checks those that files and registries name. No host is contacted, and no URL is fetched.`,
		Example: "  pando cluster validate -f cluster.yaml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			input, _, err := files.read(cmd.Context(), a)
			if err != nil {
				return err
			}
			resolved, err := input.Resolve(resolve.Lint)
			if err != nil {
				return err
			}
			printProblems(a.ErrOut, "note", resolved.Spec.WarningsAt(time.Now()))
			fmt.Fprintf(a.Out, "Cluster %s is valid.\n", resolved.Spec.Name)
			return nil
		},
	}
	files.addFileFlags(cmd.Flags())
	return cmd
}
