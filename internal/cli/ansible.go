package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/pando-k8s/pando/internal/ansible"
	"github.com/pando-k8s/pando/internal/ansible/module"
)

func ansibleCommands(a *app) []*cobra.Command {
	return []*cobra.Command{newParentCommand("ansible", "Run playbooks that were written for kubernetes.core",
		"  pando ansible install", newAnsibleInstallCommand(a), newAnsibleRunCommand(a))}
}

func newAnsibleInstallCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "install [DIR]",
		Short: "Write the Ansible collection pando.k8s",
		Long: `Write the collection pando.k8s below DIR/ansible_collections. Its modules k8s, k8s_info, k8s_scale and
k8s_json_patch take the parameters of those in kubernetes.core, and need no Python Kubernetes client.

DIR defaults to the first folder of ANSIBLE_COLLECTIONS_PATH, or else to ~/.ansible/collections.`,
		Example: `  pando ansible install
  pando ansible install ./collections`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			executable, _ := os.Executable() // Without it, the collection looks only on PATH.
			opts := ansible.InstallOptions{Version: currentVersion().Version, Executable: executable}
			if len(args) > 0 {
				opts.Dir = args[0]
			}
			folder, changed, err := ansible.Install(opts)
			if err != nil {
				return fmt.Errorf("install the collection: %w", err)
			}
			format := "pando.k8s is up to date in %s\n"
			if changed {
				format = "installed pando.k8s in %s\n"
			}
			_, err = fmt.Fprintf(a.Out, format, folder)
			return err
		},
	}
}

// newAnsibleRunCommand returns the command that the collection calls. Collections of other versions call it too.
func newAnsibleRunCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:    "run",
		Short:  "Run the task that the collection pando.k8s writes to standard input",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return module.Serve(cmd.Context(), a.In, a.Out, *a.connection.flags.CacheDir)
		},
	}
}
