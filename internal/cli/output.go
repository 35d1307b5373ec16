package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/pando-k8s/pando/internal/cli/ui"
)

// outputFormat is the value of -o for the commands that report a result. Empty means text.
type outputFormat string

const (
	textOutput     outputFormat = "text"
	jsonOutput     outputFormat = "json"
	yamlOutput     outputFormat = "yaml"
	markdownOutput outputFormat = "markdown"
)

// addTo adds -o to a command, with the current value as its default.
func (o *outputFormat) addTo(cmd *cobra.Command) {
	cmd.Flags().VarP(oneOf(o, *o, textOutput, jsonOutput), "output", "o",
		"print the result as text, or as JSON for programs")
}

// allowMarkdown follows addTo, for a preview.
func (o *outputFormat) allowMarkdown(cmd *cobra.Command) {
	flag := cmd.Flags().Lookup("output")
	flag.Value = oneOf(o, *o, textOutput, jsonOutput, markdownOutput)
	flag.Usage = "print the result as text, as JSON for programs, or as Markdown for a pull request"
}

// print writes result as JSON if that was asked for, and otherwise calls text.
func (o outputFormat) print(out io.Writer, result any, text func()) error {
	if o == jsonOutput {
		return ui.WriteJSON(out, result)
	}
	text()
	return nil
}
