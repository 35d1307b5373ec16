package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/converge"
)

func newClusterRenewCertsCommand(a *app) *cobra.Command {
	output := textOutput
	flags := clusterFlags{usesBundle: true}
	flags.request = func(ctx context.Context, c *converge.Connection, _ converge.Progress) (converge.Request, error) {
		return c.RenewalRequest(ctx)
	}
	cmd := &cobra.Command{
		Use:   "renew-certs -f FILE",
		Short: "Renew the control planes' certificates now, and rescue a cluster whose certificates have expired",
		Long: `Renew the certificates of one control plane at a time, and restart the components that use them.
Certificates that have expired, the kubelets' too, are replaced over SSH, with no need for the API.
The CAs stay. Apply does the same for certificates in the last third of their life.`,
		Example: "  pando cluster renew-certs -f cluster.yaml",
		RunE:    func(cmd *cobra.Command, _ []string) error { return convergeCluster(cmd, a, &flags, output) },
	}
	flags.addTo(cmd)
	output.addTo(cmd)
	return cmd
}

// printExpiries lists every certificate, with those of a host that expire in the same minute on one line.
func printExpiries(out io.Writer, status cluster.Status) {
	table, heading := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0), "\nHOST\tEXPIRES (UTC)\tCERTIFICATES\n"
	for _, host := range status.Hosts {
		names := map[string][]string{}
		for _, c := range host.Certificates {
			minute := c.Expires.UTC().Format("2006-01-02 15:04")
			names[minute] = append(names[minute], c.Name)
		}
		for _, minute := range slices.Sorted(maps.Keys(names)) {
			fmt.Fprintf(table, "%s%s\t%s\t%s\n", heading, host.Name, minute, strings.Join(names[minute], ", "))
			heading = ""
		}
	}
	table.Flush()
}
