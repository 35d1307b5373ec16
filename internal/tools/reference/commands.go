package reference

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Commands lists a command and all below it that users see, parents first.
func Commands(root *cobra.Command) []*cobra.Command {
	commands := []*cobra.Command{root}
	for _, child := range root.Commands() {
		if !child.Hidden {
			commands = append(commands, Commands(child)...)
		}
	}
	return commands
}

// CommandsPage returns the Markdown reference of the commands.
func CommandsPage(root *cobra.Command) string {
	var page strings.Builder
	page.WriteString("# Commands\n\nThis is each command's `--help`. `make generate` writes this page.\n\n" +
		"| Command | Job |\n| --- | --- |\n")
	var leaves []*cobra.Command
	for _, cmd := range Commands(root) {
		if !cmd.HasSubCommands() && cmd.Name() != "help" {
			leaves = append(leaves, cmd)
			fmt.Fprintf(&page, "| [%s](#%s) | %s |\n", cmd.CommandPath(),
				strings.ReplaceAll(cmd.CommandPath(), " ", "-"), Cell(cmd.Short))
		}
	}
	for _, cmd := range leaves {
		fmt.Fprintf(&page, "\n## %s\n\n`%s`\n\n%s\n\n```\n%s\n```\n%s",
			cmd.CommandPath(), cmd.UseLine(), cmp.Or(cmd.Long, cmd.Short+"."),
			strings.ReplaceAll(strings.TrimSpace(cmd.Example), "\n  ", "\n"), flagTable(cmd.LocalFlags()))
	}
	page.WriteString("\n## Connection flags\n\nEvery command takes these, as kubectl does.\n" +
		flagTable(root.PersistentFlags()))
	return page.String()
}

func flagTable(flags *pflag.FlagSet) string {
	var rows string
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "--" + flag.Name
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand + ", " + name
		}
		if kind, _ := pflag.UnquoteUsage(flag); kind != "" {
			name += " " + kind
		}
		if !flag.Hidden {
			rows += fmt.Sprintf("| `%s` | %s | %s |\n", Cell(name), Default(flag), Cell(flag.Usage))
		}
	})
	if rows == "" {
		return ""
	}
	return "\n| Flag | Default | Meaning |\n| --- | --- | --- |\n" + rows
}

// Default is empty for a flag that is off or empty, and does not depend on who asks.
func Default(flag *pflag.Flag) string {
	switch {
	case flag.Name == "cache-dir":
		return "~/.kube/cache"
	case flag.DefValue == "false" || flag.DefValue == "0":
		return ""
	}
	return strings.Trim(flag.DefValue, "[]")
}
