package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pando-k8s/pando/kube"
)

// completionTimeout keeps a cluster that does not answer from freezing the user's shell.
const completionTimeout = 3 * time.Second

func newCompletionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish",
		Short: "Print the script that completes commands, flags, types and names in a shell",
		Example: `  source <(pando completion bash)
  pando completion zsh > "${fpath[1]}/_pando"
  pando completion fish > ~/.config/fish/completions/pando.fish`,
		ValidArgs: []cobra.Completion{"bash", "zsh", "fish"},
		Args:      cobra.MatchAll(namedArguments, cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch args[0] {
			case "bash":
				return cmd.Root().GenBashCompletionV2(a.Out, true)
			case "zsh":
				return cmd.Root().GenZshCompletion(a.Out)
			default:
				return cmd.Root().GenFishCompletion(a.Out, true)
			}
		},
	}
}

// completer lists the words that may follow args. It returns none if it cannot look them up.
type completer func(ctx context.Context, cmd *cobra.Command, args []string) []string

func (c completer) complete(
	cmd *cobra.Command, args []string, prefix string,
) ([]cobra.Completion, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	words := slices.DeleteFunc(c(ctx, cmd, args), func(word string) bool { return !strings.HasPrefix(word, prefix) })
	slices.Sort(words)
	return slices.Compact(words), cobra.ShellCompDirectiveNoFileComp
}

// addCompletions adds shell completion to a command and its children, by the argument names in their usage lines.
func (a *app) addCompletions(cmd *cobra.Command) {
	if usage := strings.Fields(cmd.Use); len(usage) > 1 && usage[1] == "TYPE" {
		cmd.ValidArgsFunction = completer(a.typesOrNames).complete
	} else if cmd.HasParent() && cmd.Parent().Name() == "ns" {
		cmd.ValidArgsFunction = completer(a.treeArguments).complete
	}
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		var words completer
		switch choice, isChoice := flag.Value.(interface{ words() []string }); {
		case isChoice:
			words = func(context.Context, *cobra.Command, []string) []string { return choice.words() }
		case flag.Name == "namespace":
			words = func(ctx context.Context, _ *cobra.Command, _ []string) []string {
				return a.namesOf(ctx, "namespaces")
			}
		case flag.Name == "context":
			words = a.contexts
		default:
			return
		}
		_ = cmd.RegisterFlagCompletionFunc(flag.Name, words.complete) // the flag exists, and has no other
	})
	for _, child := range cmd.Commands() {
		a.addCompletions(child)
	}
}

func (a *app) typesOrNames(ctx context.Context, _ *cobra.Command, args []string) (types []string) {
	if len(args) == 1 {
		return a.namesOf(ctx, args[0])
	}
	client, err := a.connection.client()
	if err != nil || len(args) > 1 {
		return nil
	}
	discovery, _ := client.Discover(ctx)
	for _, r := range discovery.Resources {
		if r.Subresource == "" {
			types = append(types, r.String())
		}
	}
	return types
}

func (a *app) treeArguments(ctx context.Context, cmd *cobra.Command, args []string) []string {
	switch names := strings.Fields(cmd.Use)[1:]; {
	case len(args) >= len(names), len(args) == 0 && cmd.Name() == "create":
		return nil
	case strings.Contains(names[len(args)], "|"):
		return strings.Split(names[len(args)], "|")
	}
	return a.namesOf(ctx, "namespaces")
}

func (a *app) namesOf(ctx context.Context, kind string) (names []string) {
	t, err := a.findObjectTarget(ctx, []string{kind}, "")
	if err != nil {
		return nil
	}
	options := kube.ListOptions{Namespace: t.Namespace, MetadataOnly: true}
	for object, err := range t.client.List(ctx, t.Resource, options) {
		if err != nil {
			break
		}
		names = append(names, object.GetName())
	}
	return names
}

func (a *app) contexts(context.Context, *cobra.Command, []string) []string {
	config, _ := a.connection.flags.ToRawKubeConfigLoader().RawConfig()
	return slices.Collect(maps.Keys(config.Contexts))
}
