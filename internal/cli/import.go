package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pando-k8s/pando/internal/cluster/kubespray"
	"github.com/pando-k8s/pando/internal/cluster/kubespray/ansible"
)

func newClusterImportCommand(a *app) *cobra.Command {
	var options kubespray.Options
	var format string
	cmd := &cobra.Command{
		Use:   "import INVENTORY",
		Short: "Print the Cluster that a Kubespray inventory, or kubean's resources, describe",
		Long: `Print the Cluster that a Kubespray inventory, or kubean's resources, describe.

INVENTORY is an INI or YAML file, a folder, or - for standard input. The group_vars and
host_vars beside it are read too. Nothing is run, and no connection is made.

What could not be carried over is listed on standard error, and the exit code is still 0.`,
		Example: `  pando cluster import inventory/prod/inventory.ini > cluster.yaml
  pando cluster import inventory/prod --name prod --version v1.37.3 > cluster.yaml
  kubectl get clusters.kubean.io,configmaps -n kubean-system -o yaml | pando cluster import -`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return fmt.Errorf("name one inventory file or folder; see '%s --help'", cmd.CommandPath())
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error {
			inv, err := ansible.Load(ansible.Input{Path: args[0], Stdin: a.In, Cluster: options.Name})
			if err != nil {
				return err
			}
			result, err := kubespray.Convert(inv, options)
			if err != nil {
				return fmt.Errorf("import %s: %w", args[0], err)
			}
			if err := printImported(a.Out, result.Cluster, format); err != nil {
				return err
			}
			printImportNotes(a.ErrOut, result.Notes)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Name, "name", "",
		"the Cluster's name; it also picks one of several kubean Clusters (default: kubean's name, or the folder's)")
	flags.StringVar(&options.Version, "version", "", "the Kubernetes version, in place of kube_version")
	flags.VarP(oneOf(&format, "yaml", "yaml", "json"), "output", "o", "the Cluster's format")
	return cmd
}
