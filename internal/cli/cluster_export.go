package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cli/ui"
	"github.com/pando-k8s/pando/internal/cluster/converge"
	"github.com/pando-k8s/pando/internal/cluster/export"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
)

func newClusterExportCommand(a *app) *cobra.Command {
	var connection clusterFlags
	var request converge.ExportRequest
	var bastion, format string
	cmd := &cobra.Command{
		Use:   "export --address ADDRESS",
		Short: "Print the Cluster that a running kubeadm, Kubespray or Pando cluster already is",
		Long: `Print the Cluster that a running kubeadm, Kubespray or Pando cluster already is.

It logs in to one node, finds the other hosts through the cluster, and logs in to them in the same way.
It changes nothing, and prints no secret.

What the Cluster does not say is listed on standard error, and the exit code is still 0.`,
		Example: `  pando cluster export --address 192.0.2.11 --user ops > cluster.yaml
  pando cluster plan -f cluster.yaml --adopt`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case request.Address == "":
				return errors.New("give the address of one of the cluster's nodes with --address")
			case connection.sshTimeout <= 0:
				return errors.New("--ssh-timeout must be positive")
			case request.SSH.Port < 0 || request.SSH.Port > 65535:
				return fmt.Errorf("--port: %d is not a port", request.SSH.Port)
			}
			if bastion != "" {
				at := strings.LastIndex(bastion, "@")
				request.SSH.Bastion = &v1alpha1.Bastion{User: bastion[:max(at, 0)], Address: bastion[at+1:]}
			}
			dialer, err := ssh.NewDialer(connection.sshOptions(cmd.Context(), a))
			if err != nil {
				return err
			}
			defer dialer.Close()
			result, err := converge.Export(cmd.Context(), request,
				converge.Options{Dialer: dialer, Timeout: connection.timeout})
			if err != nil {
				return err
			}
			if err := printImported(a.Out, result.Cluster, format); err != nil {
				return err
			}
			printOmitted(a.ErrOut, result)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&request.Address, "address", "", "where SSH reaches one node of the cluster")
	flags.StringVar(&request.SSH.User, "user", "",
		"root, or a user who may sudo, on every host (default: as in ~/.ssh/config, or root)")
	flags.Int32Var(&request.SSH.Port, "port", 0, "the SSH port of every host (default: as in ~/.ssh/config, or 22)")
	flags.StringVar(&bastion, "bastion", "", "[USER@]ADDRESS of a host to jump through")
	flags.StringVar(&request.Name, "name", "",
		"the Cluster's name, unless Pando manages the cluster already (default: kubeadm's clusterName)")
	flags.VarP(oneOf(&format, "yaml", "yaml", "json"), "output", "o", "the Cluster's format")
	// It has no Cluster to read, so of the flags that the other commands share it takes those for logging in.
	shared := &cobra.Command{}
	connection.addTo(shared)
	for _, name := range []string{"ssh-key", "known-hosts", "accept-new-host-keys", "ssh-timeout"} {
		flags.AddFlag(shared.Flags().Lookup(name))
	}
	return cmd
}

func printOmitted(out io.Writer, result *export.Result) {
	if len(result.Omitted) == 0 {
		return
	}
	fmt.Fprintln(out, ui.StyleFor(out).Bold(fmt.Sprintf("Not in the Cluster (%d):", len(result.Omitted))))
	for _, problem := range result.Omitted {
		fmt.Fprintln(out, " ", ui.Printable(problem.String()))
	}
}
