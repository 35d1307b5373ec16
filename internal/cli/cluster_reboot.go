package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/converge"
	"github.com/pando-k8s/pando/internal/text/shorten"
)

func newClusterRebootCommand(a *app) *cobra.Command {
	flags, output := clusterFlags{usesBundle: true, reboots: true}, textOutput
	var selection converge.RebootSelection
	flags.request = func(ctx context.Context, c *converge.Connection, p converge.Progress) (converge.Request, error) {
		return c.RebootRequest(ctx, selection, p)
	}
	cmd := &cobra.Command{
		Use:   "reboot -f FILE",
		Short: "Drain and reboot the hosts, a few at a time",
		Long: `Drain each node, reboot its host, and wait until it works again: control planes one at a time and within
quorum, and then spec.upgrade.maxUnavailable workers at a time. Other changes in the file are applied first.
It is safe to stop at any point: the next run finishes the job, and reboots no host twice.`,
		Example: `  pando cluster reboot -f cluster.yaml
  pando cluster reboot -f cluster.yaml --if-needed --yes   # after a kernel update
  pando cluster reboot -f cluster.yaml --host w1 --timeout 20m`,
		RunE: func(cmd *cobra.Command, _ []string) error { return convergeCluster(cmd, a, &flags, output) },
	}
	flags.addTo(cmd)
	cmd.Flags().StringSliceVar(&selection.Hosts, "host", nil, "reboot only this host; may be repeated")
	cmd.Flags().BoolVar(&selection.IfNeeded, "if-needed", false,
		"reboot only the hosts that ask for it, by /run/reboot-required or needs-restarting")
	output.addTo(cmd)
	return cmd
}

func rebootSummary(spec cluster.Spec, result clusterResult, took time.Duration) string {
	var hosts []string
	for _, step := range result.Steps {
		if step.Action == cluster.Reboot {
			hosts = append(hosts, step.Host)
		}
	}
	if len(hosts) == 0 {
		return fmt.Sprintf("No host of cluster %s is left to reboot.\n", spec.Name)
	}
	return fmt.Sprintf("Rebooted %s of cluster %s, in %s.\n", shorten.List(hosts), spec.Name, took.Round(time.Second))
}
