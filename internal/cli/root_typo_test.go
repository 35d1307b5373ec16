package cli_test

import (
	"strings"
	"testing"
)

func TestAMistypedSubcommandIsNamedInPlaceOfItsFlags(t *testing.T) {
	for args, want := range map[string]string{
		"cluster rotate encryption -f cluster.yaml": `did you mean "encryption-key"?`,
		"cluster aply -f cluster.yaml":              `did you mean "apply"?`,
		"cluster rotate -f cluster.yaml":            "needs one of ca, encryption-key, service-account-key",
		"cluster rotate ca --nope":                  "unknown flag: --nope; see 'pando cluster rotate ca --help'",
	} {
		_, stderr, code := runPando(t, "", "", strings.Fields(args)...)
		if code != 1 || !strings.Contains(stderr, want) {
			t.Errorf("%s: exit code %d, and no %q in %s", args, code, want, stderr)
		}
	}
}
