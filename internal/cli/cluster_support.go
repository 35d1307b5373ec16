package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/pando-k8s/pando/internal/atomicfile"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/converge"
)

func newClusterSupportBundleCommand(a *app) *cobra.Command {
	var flags clusterFlags
	var output string
	cmd := &cobra.Command{
		Use:   "support-bundle -f FILE -o FILE",
		Short: "Gather the hosts' logs, units and versions into one archive",
		Long: `Write a tar.gz with each host's versions, units, network and logs, and the cluster's status.
It works while the API is down, and changes nothing. It reads no key, kubeconfig, Secret or log of a workload,
and hides passwords and tokens in the logs that it does read. Names and addresses stay.`,
		Example: "  pando cluster support-bundle -f cluster.yaml -o support.tar.gz",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if output == "" || output == "-" {
				return errors.New("name the file to write with -o")
			}
			ctx := cmd.Context()
			return flags.withConnection(ctx, a, func(conn *converge.Connection, progress *clusterProgress) error {
				progress.Set("cluster", "gathering logs")
				var missing []cluster.Problem
				err := atomicfile.Write(output, func(file *os.File) (err error) {
					missing, err = conn.SupportBundle(ctx, file, currentVersion().Version)
					return err
				})
				if err != nil {
					return err
				}
				progress.Stop()
				printProblems(a.ErrOut, "warning", missing)
				fmt.Fprintf(a.Out, "Wrote %s.\n", output)
				return nil
			})
		},
	}
	flags.addTo(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "", "the file to write")
	return cmd
}
