package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/pando-k8s/pando/internal/cli/kubeconfig"
	"github.com/pando-k8s/pando/internal/cli/ui"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/converge"
)

func newClusterStatusCommand(a *app) *cobra.Command {
	flags, output := clusterFlags{usesBundle: true}, textOutput
	cmd := &cobra.Command{
		Use:   "status -f FILE",
		Short: "Show each host, and whether the cluster is as declared",
		Example: `  pando cluster status -f cluster.yaml
  pando cluster status -f cluster.yaml -o json | jq .ready`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return flags.withConnection(cmd.Context(), a, func(conn *converge.Connection, _ *clusterProgress) error {
				status, err := conn.Status(cmd.Context())
				if err != nil {
					return err
				}
				if err := output.print(a.Out, status, func() { printStatus(a.Out, status) }); err != nil {
					return err
				}
				if status.Reached == 0 {
					return errors.New("no host could be reached")
				}
				return nil
			})
		},
	}
	flags.addTo(cmd)
	output.addTo(cmd)
	return cmd
}

func printStatus(out io.Writer, status cluster.Status) {
	summary := "is not ready"
	switch {
	case status.Ready:
		summary = "is ready, and as declared"
	case status.Reached == 0:
		summary = "is unreachable"
	case !status.Exists:
		summary = "was not found on its hosts"
	case status.Pending > 0:
		summary = "differs from the file; see `pando cluster plan`"
	}
	fmt.Fprintf(out, "Cluster %s %s.\n\n", status.Name, summary)
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "HOST\tADDRESS\tROLES\tSTATE\tVERSION\tETCD")
	for _, host := range status.Hosts {
		roles := make([]string, len(host.Roles))
		for i, role := range host.Roles {
			roles[i] = string(role)
		}
		state := string(host.State)
		if host.Running != "" {
			state += " (running " + string(host.Running) + ")"
		}
		member := string(host.Etcd)
		if db := host.EtcdDatabase; db.SizeBytes > 0 {
			member += fmt.Sprintf(" (%d of %d MiB)", db.SizeMiB(), db.QuotaBytes>>20)
		}
		cells := []string{host.Name, host.Address, strings.Join(roles, ","), state, host.Version, member}
		for i, cell := range cells {
			cells[i] = ui.Printable(cmp.Or(cell, "-"))
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	table.Flush()
	printExpiries(out, status)
	printProblems(out, "hold", status.Blockers)
	printProblems(out, "warning", status.Waits)
	printProblems(out, "note", status.Warnings)
}

func newClusterKubeconfigCommand(a *app) *cobra.Command {
	var flags clusterFlags
	var merge bool
	var validity time.Duration
	cmd := &cobra.Command{
		Use:   "kubeconfig -f FILE",
		Short: "Issue an administrator's kubeconfig that expires",
		Long: `Print a kubeconfig with a new, short-lived credential, or merge it into yours.
Its context is named after the cluster, and leads to an API server that is ready now.`,
		Example: `  pando cluster kubeconfig -f cluster.yaml > edge.kubeconfig
  pando cluster kubeconfig -f cluster.yaml --merge --ttl 1h`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if validity < time.Minute {
				return errors.New("--ttl must be at least 1m")
			}
			return flags.withConnection(cmd.Context(), a, func(conn *converge.Connection, _ *clusterProgress) error {
				config, err := conn.Kubeconfig(cmd.Context(), "pando:"+localUser(), validity)
				if err != nil {
					return err
				}
				kubeconfig.Identify(config, conn.ClusterID())
				printProblems(a.ErrOut, "warning", conn.KubeconfigWarnings())
				if !merge {
					data, err := clientcmd.Write(*config)
					if err == nil {
						_, err = a.Out.Write(data)
					}
					return err
				}
				merged, err := kubeconfig.Merge(*a.connection.flags.KubeConfig, config)
				if err != nil {
					return err
				}
				fmt.Fprintf(a.Out, "Context %s is in %s, valid for %s.\n", config.CurrentContext, merged.Path, validity)
				if !merged.Current {
					fmt.Fprintf(a.Out, "To make it the default: kubectl config use-context %s\n", config.CurrentContext)
				}
				return nil
			})
		},
	}
	flags.addTo(cmd)
	cmd.Flags().BoolVar(&merge, "merge", false,
		"merge it into the file that --kubeconfig or $KUBECONFIG names (default ~/.kube/config)")
	cmd.Flags().DurationVar(&validity, "ttl", 12*time.Hour, "how long the credential is valid")
	return cmd
}
