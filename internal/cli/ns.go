package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pando-k8s/pando/internal/cli/ui"
	"github.com/pando-k8s/pando/internal/tenancy/nsclient"
)

func newNamespaceCommand(a *app) *cobra.Command {
	cmd := newParentCommand("ns", "See and change trees of namespaces", `  pando ns set-type team-shop root
  pando ns create team-shop-dev team-shop
  pando ns tree`,
		append([]*cobra.Command{newTreeCommand(a), newDescribeCommand(a)}, newTreeChangeCommands(a)...)...)
	cmd.Aliases = []string{"namespace"}
	return cmd
}

// namedArguments takes as many arguments as the command's Use names, none of them empty. One in brackets is optional.
func namedArguments(cmd *cobra.Command, args []string) error {
	names := strings.Fields(cmd.Use)[1:]
	if len(args) > len(names) || len(args) < len(names)-strings.Count(cmd.Use, "[") {
		return fmt.Errorf("expected %s; see '%s --help'", strings.Join(names, " "), cmd.CommandPath())
	}
	for i, arg := range args {
		if arg == "" {
			return fmt.Errorf("%s is empty", strings.Trim(names[i], "[]"))
		}
	}
	return nil
}

func (a *app) namespaces() (*nsclient.Client, error) {
	client, err := a.connection.client()
	return nsclient.New(client), err
}

func newTreeCommand(a *app) *cobra.Command {
	var output outputFormat
	cmd := &cobra.Command{
		Use:   "tree [NAMESPACE]",
		Short: "Draw the trees of namespaces, with the state of each",
		Long: `Draw the trees of namespaces, or the one below NAMESPACE, with the state of each.

A tenant who may not list namespaces gets as much as they can see of the tree around their current namespace.`,
		Example: `  pando ns tree
  pando ns tree team-shop -o json`,
		Args: namedArguments,
		RunE: func(cmd *cobra.Command, args []string) error {
			client, err := a.namespaces()
			if err != nil {
				return err
			}
			home, _, err := a.connection.namespace()
			if err != nil {
				return err
			}
			trees, err := client.Tree(cmd.Context(), strings.Join(args, ""), home)
			switch {
			case err != nil:
				return err
			case output == jsonOutput:
				return ui.WriteJSON(a.Out, trees)
			case len(trees) == 0:
				_, err = fmt.Fprintln(a.ErrOut, "There are no trees. Start one with: pando ns set-type NAMESPACE root")
				return err
			default:
				return writeTrees(a.Out, trees)
			}
		},
	}
	output.addTo(cmd)
	return cmd
}

func newDescribeCommand(a *app) *cobra.Command {
	var output outputFormat
	cmd := &cobra.Command{
		Use:     "describe NAMESPACE",
		Short:   "Say what a namespace inherits, and from where",
		Example: "  pando ns describe team-shop-dev",
		Args:    namedArguments,
		RunE: func(cmd *cobra.Command, args []string) error {
			client, err := a.namespaces()
			if err != nil {
				return err
			}
			description, err := client.Describe(cmd.Context(), args[0])
			switch {
			case err != nil:
				return err
			case output == jsonOutput:
				return ui.WriteJSON(a.Out, description)
			default:
				return writeDescription(a.Out, description)
			}
		},
	}
	output.addTo(cmd)
	return cmd
}
