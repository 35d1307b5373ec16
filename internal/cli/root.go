// Package cli builds the pando command: one constructor a command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/pando-k8s/pando/internal/cli/ui"
)

// Streams are a run's standard input, output and error.
type Streams = genericiooptions.IOStreams

// app is what every command of one run shares.
type app struct {
	Streams
	connection *connection
}

// Run executes the command line argv, program name first, and returns the exit code.
func Run(ctx context.Context, argv []string, streams Streams) int {
	root := NewCommand(streams)
	if strings.HasPrefix(filepath.Base(argv[0]), "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl pando"}
	}
	root.SetArgs(argv[1:])
	cmd, err := root.ExecuteContextC(ctx)
	code, message := outcome(cmd, err, ctx.Err() != nil)
	if message != "" {
		fmt.Fprintln(streams.ErrOut, ui.StyleFor(streams.ErrOut).Red("error:"), ui.Printable(message))
	}
	return code
}

// NewCommand returns the whole tree of commands.
func NewCommand(streams Streams) *cobra.Command {
	a := &app{Streams: streams, connection: newConnection()}
	a.connection.warnings = streams.ErrOut
	root := &cobra.Command{
		Use:   "pando",
		Short: "Manage Kubernetes manifests, tenants and clusters from YAML",
		Example: `  pando sandbox up
  pando diff -f manifests/
  pando apply -f manifests/ --wait`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)
	root.SetFlagErrorFunc(explainFlagError)
	a.connection.addFlags(root.PersistentFlags())
	// Twenty connection flags would push each command's own off the screen.
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(),
		"{{.InheritedFlags.FlagUsages | trimTrailingWhitespaces}}",
		"  --kubeconfig, --context, -n/--namespace, --as, --cache-dir and kubectl's others: "+
			"see '{{.Root.DisplayName}} --help'", 1))

	addGroup(root, "Manifests:", manifestCommands(a))
	addGroup(root, "Addons:", addonCommands(a))
	addGroup(root, "Single objects:", objectCommands(a))
	addGroup(root, "Tenants and the operator:", tenancyCommands(a))
	addGroup(root, "Clusters:", append(clusterCommands(a), bundleCommands(a)...))
	addGroup(root, "Ansible:", ansibleCommands(a))
	addGroup(root, "A local control plane:", sandboxCommands(a))
	root.AddCommand(newVersionCommand(a), newCompletionCommand(a))
	addVersionFlag(root)
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Example = "  pando help cluster apply"
	a.addCompletions(root)
	return root
}

func addGroup(root *cobra.Command, title string, commands []*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// newParentCommand returns a command that only holds others. Unlike cobra's default,
// it fails on a misspelt child, so that a script does not take the help text for success.
func newParentCommand(use, short, example string, children ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{
		Use:                        use,
		Short:                      short,
		Example:                    example,
		SuggestionsMinimumDistance: 2,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			return unknownCommand(cmd, args[0])
		},
	}
	parent.AddCommand(children...)
	return parent
}

func unknownCommand(parent *cobra.Command, name string) error {
	if near := parent.SuggestionsFor(name); len(near) > 0 {
		return fmt.Errorf("unknown command %q for %q; did you mean %q?", name, parent.CommandPath(), near[0])
	}
	return fmt.Errorf("unknown command %q; see '%s --help'", name, parent.CommandPath())
}

// explainFlagError blames a subcommand that is mistyped or missing, where there is one, for the flags after it.
func explainFlagError(cmd *cobra.Command, err error) error {
	if _, unknown := errors.AsType[*pflag.NotExistError](err); !unknown || !cmd.HasParent() || !cmd.HasSubCommands() {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	}
	if args := cmd.Flags().Args(); len(args) > 0 {
		return unknownCommand(cmd, args[0])
	}
	var names []string
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			names = append(names, child.Name())
		}
	}
	return fmt.Errorf("%w; '%s' needs one of %s", err, cmd.CommandPath(), strings.Join(names, ", "))
}
