package cli_test

import (
	"strings"
	"testing"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pando-k8s/pando/internal/cli"
)

func TestFlagsAreUniform(t *testing.T) {
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		cmd.LocalNonPersistentFlags().VisitAll(func(flag *pflag.Flag) {
			if usage := flag.Usage; unicode.IsUpper(rune(usage[0])) && unicode.IsLower(rune(usage[1])) {
				t.Errorf("%s: the help of --%s starts with a capital: %s", cmd.CommandPath(), flag.Name, usage)
			}
			want := "text|json"
			if cmd.Name() == "import" || cmd.Name() == "export" {
				// These print a manifest, and not a report.
				want = "yaml|json"
			}
			formats := flag.Value.Type()
			if flag.Name == "output" && formats != "string" && !strings.HasPrefix(formats, want) {
				t.Errorf("%s: -o takes %s, want %s", cmd.CommandPath(), formats, want)
			}
		})
		for _, child := range cmd.Commands() {
			check(child)
		}
	}
	check(cli.NewCommand(cli.Streams{}))
}
