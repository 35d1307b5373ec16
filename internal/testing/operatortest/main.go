// Package operatortest lets tests start, stop and kill real operators, and run the other commands.
package operatortest

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pando-k8s/pando/internal/cli"
)

// SecretValue is for the tests' Secrets, and must be in no log. It is "sesame" in base64.
const SecretValue = "c2VzYW1l"

// asPando makes the test binary act as the pando command.
const asPando = "PANDO_TEST_AS_COMMAND"

// Main is the TestMain of a package that starts a Process.
func Main(m *testing.M) {
	if os.Getenv(asPando) == "" {
		log.SetLogger(logr.Discard())
		_ = flag.Set("test.parallel", "10") // these tests mostly wait, so the number of cores is too low a default
		os.Exit(m.Run())
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // ends when the tests do, however they end
		os.Exit(1)
	}()
	ctx, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	os.Exit(cli.Run(ctx, os.Args, cli.Streams{Out: os.Stdout, ErrOut: os.Stderr}))
}

// Pando runs a command in this process, and returns its standard output. An error holds its standard error.
func Pando(t *testing.T, kubeconfig string, args ...string) (string, error) {
	var out, errOut strings.Builder
	argv := append([]string{"pando", "--kubeconfig", kubeconfig, "--cache-dir", t.TempDir()}, args...)
	if code := cli.Run(t.Context(), argv,
		cli.Streams{In: strings.NewReader(""), Out: &out, ErrOut: &errOut}); code != 0 {
		return out.String(), fmt.Errorf("pando %s: exit code %d: %s", strings.Join(args, " "), code, &errOut)
	}
	return out.String(), nil
}
