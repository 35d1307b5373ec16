package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/pando-k8s/pando/internal/cluster/versions"
	"github.com/pando-k8s/pando/internal/operator/configfile"
	"github.com/pando-k8s/pando/internal/operator/install"
	"github.com/pando-k8s/pando/internal/sandbox"
	"github.com/pando-k8s/pando/internal/sandbox/kubebin"
	"github.com/pando-k8s/pando/internal/text/shell"
)

func sandboxCommands(a *app) []*cobra.Command {
	return []*cobra.Command{newParentCommand("sandbox",
		"Run a real control plane on this machine, without Docker or root",
		`  pando sandbox up
  pando sandbox down --purge`,
		newSandboxUpCommand(a), newSandboxDownCommand(a), newSandboxSuperviseCommand())}
}

// sandboxDir is the --dir flag.
type sandboxDir struct{ named string }

func (d *sandboxDir) addFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&d.named, "dir", "", "the sandbox's folder (default ~/.local/state/pando/sandbox)")
	_ = cmd.MarkFlagDirname("dir")
}

func (d *sandboxDir) path(cmd *cobra.Command) (string, error) {
	if cmd.Flags().Changed("dir") {
		return d.named, nil // an empty one, from an unset variable, is refused and not taken for the default
	}
	return sandbox.DefaultDir()
}

func newSandboxUpCommand(a *app) *cobra.Command {
	var (
		dir        sandboxDir
		paths      []string
		version    string
		configFile string
		noOperator bool
	)
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Start the sandbox, and return when it is ready",
		Long: `Start etcd, kube-apiserver, kube-controller-manager and Pando's operator on loopback, and write
DIR/kubeconfig. Your own kubeconfig is not touched. There are no nodes, so pods stay Pending.

A sandbox that is running is left alone. One that was stopped or killed comes back with its data.
A sandbox remembers its --version. A later minor restarts it with its data, and an earlier one is refused.
It also remembers its --config-file, and restarts with its data when that has changed.`,
		Example: `  eval "$(pando sandbox up)"
  pando sandbox up --dir /tmp/try -f manifests/
  pando sandbox up --version ` + versions.Newest().String(),
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			up := sandbox.UpOptions{Operator: !noOperator, Progress: a.ErrOut}
			if up.Dir, err = dir.path(cmd); err != nil {
				return err
			}
			if cmd.Flags().Changed("version") {
				if up.Version, err = kubebin.ParseVersion(version); err != nil {
					return fmt.Errorf("--version: %w", err)
				}
			}
			if cmd.Flags().Changed("config-file") {
				if up.Config, err = readSandboxConfig(configFile); err != nil {
					return err
				}
			}
			if up.Self, err = os.Executable(); err != nil {
				return err
			}
			up.Supervisor = func(o sandbox.Options) []string {
				return []string{up.Self, "sandbox", "supervise", "--", o.Dir, o.APIServer,
					o.ControllerManager, o.Operator}
			}
			access, err := sandbox.Up(cmd.Context(), up)
			if err != nil {
				return err
			}
			if len(paths) > 0 {
				// Standard output is for the shell to evaluate, so the report must stay off it.
				toStderr := *a
				toStderr.Out = a.ErrOut
				if err = toStderr.applyPaths(cmd.Context(), access.Config, paths); err != nil {
					return fmt.Errorf("%w\nthe sandbox itself is running, with the kubeconfig %s",
						err, access.Kubeconfig)
				}
			}
			fmt.Fprintf(a.ErrOut, "The sandbox is ready at %s\n", access.Config.Host)
			fmt.Fprintf(a.Out, "export KUBECONFIG=%s\n", shell.Quote(access.Kubeconfig))
			return nil
		},
	}
	dir.addFlag(cmd)
	cmd.Flags().StringArrayVarP(&paths, "filename", "f", nil,
		"apply this file, folder (with its subfolders) or URL once the sandbox is ready")
	cmd.Flags().StringVar(&version, "version", "",
		"the Kubernetes to run: a minor from "+versions.Supported()+", or one of its releases")
	cmd.Flags().BoolVar(&noOperator, "no-operator", false, "do not run Pando's operator")
	cmd.Flags().StringVar(&configFile, "config-file", "", "the operator's config file, which the sandbox remembers")
	cmd.MarkFlagsMutuallyExclusive("config-file", "no-operator")
	return cmd
}

// readSandboxConfig validates the file first, so that a typo does not take a running sandbox down.
func readSandboxConfig(name string) ([]byte, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, fmt.Errorf("--config-file: %w", err)
	}
	config, err := configfile.Parse(name, data, install.ClusterScoped(nil))
	if err == nil && config.Empty {
		err = fmt.Errorf(
			"%s is empty or sets nothing; to go back to the defaults, write out their watches and labelKeys",
			name)
	}
	return data, err
}

func newSandboxDownCommand(a *app) *cobra.Command {
	var (
		dir   sandboxDir
		purge bool
	)
	cmd := &cobra.Command{
		Use:   "down",
		Short: "Stop the sandbox; its data stays unless you purge it",
		Example: `  pando sandbox down
  pando sandbox down --dir /tmp/try --purge`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			path, err := dir.path(cmd)
			if err != nil {
				return err
			}
			found, err := sandbox.Down(cmd.Context(), path, purge)
			switch {
			case err != nil:
				return err
			case !found:
				fmt.Fprintf(a.Out, "There is no sandbox in %s.\n", path)
			case purge:
				fmt.Fprintf(a.Out, "The sandbox in %s is stopped and its data is removed.\n", path)
			default:
				fmt.Fprintf(a.Out, "The sandbox is stopped. Its data stays in %s.\n", path)
			}
			return nil
		},
	}
	dir.addFlag(cmd)
	cmd.Flags().BoolVar(&purge, "purge", false, "also remove the sandbox's data; other files in its folder stay")
	return cmd
}

func newSandboxSuperviseCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "supervise DIR APISERVER CONTROLLER-MANAGER OPERATOR",
		Short:   "Run the background process that 'sandbox up' starts",
		Example: "  pando sandbox up",
		Hidden:  true,
		Args:    cobra.ExactArgs(4),
		RunE: func(cmd *cobra.Command, args []string) error {
			return sandbox.Supervise(cmd.Context(),
				sandbox.Options{Dir: args[0], APIServer: args[1], ControllerManager: args[2], Operator: args[3]})
		},
	}
}
