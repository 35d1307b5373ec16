package cli_test

import (
	"strings"
	"testing"

	"github.com/pando-k8s/pando/internal/cli"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

// runPando runs a command line in this process, against kubeconfig and with an empty cache.
func runPando(t *testing.T, kubeconfig, stdin string, args ...string) (stdout, stderr string, code int) {
	t.Helper()
	var out, errOut strings.Builder
	argv := append([]string{"pando", "--kubeconfig", kubeconfig, "--cache-dir", t.TempDir()}, args...)
	code = cli.Run(t.Context(), argv, cli.Streams{In: strings.NewReader(stdin), Out: &out, ErrOut: &errOut})
	return out.String(), errOut.String(), code
}
