package cli_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/sys/unix"

	"github.com/pando-k8s/pando/internal/cli"
)

// terminalWith returns a terminal at which a line has been typed.
func terminalWith(t *testing.T, line string) *os.File {
	t.Helper()
	open := func(path string) *os.File {
		file, err := os.OpenFile(path, os.O_RDWR|unix.O_NOCTTY, 0)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { file.Close() })
		return file
	}
	keyboard := open("/dev/ptmx")
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	if err == nil {
		err = unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0)
	}
	if err != nil {
		t.Fatal(err)
	}
	terminal := open(fmt.Sprint("/dev/pts/", number))
	if _, err := keyboard.WriteString(line + "\n"); err != nil {
		t.Fatal(err)
	}
	return terminal
}

func TestDeletingAWholeSetAsksAtATerminal(t *testing.T) {
	s := newManifestSession(t)
	emptied := "apply --prune --allow-empty -f " + t.TempDir()
	for _, tc := range []struct {
		command, answer string
		asks, deletes   bool
	}{
		{"delete", "", true, false},
		{"delete --dry-run", "y", false, false},
		{emptied, "n", true, false},
		{emptied, "y", true, true},
		{"delete", "y", true, true},
		{"delete --yes", "n", false, true},
	} {
		s.run(0, settings, "apply", "-f", "-", "--applyset", "app")
		var out, errOut strings.Builder
		argv := append(strings.Fields("pando "+tc.command), "--applyset", "app", "-n", s.ns,
			"--kubeconfig", s.server.Kubeconfig, "--cache-dir", t.TempDir())
		code := cli.Run(t.Context(), argv, cli.Streams{In: terminalWith(t, tc.answer), Out: &out, ErrOut: &errOut})
		asked := strings.Contains(errOut.String(),
			fmt.Sprintf("Delete all of set %q in namespace %q of cluster", "app", s.ns))
		deleted := s.server.Kubectl(t, "get", "configmap", "settings", "--ignore-not-found", "-n", s.ns) == ""
		if asked != tc.asks || deleted != tc.deletes || (code != 0) != (tc.asks && !tc.deletes) {
			t.Errorf("pando %s, answered %q: asked %t, deleted %t, exit %d\n%s%s",
				tc.command, tc.answer, asked, deleted, code, &out, &errOut)
		}
	}
}

func TestARollbackAsksAtATerminal(t *testing.T) {
	s := newManifestSession(t)
	for _, tc := range []struct {
		flags, answer, mode string
		asks                bool
	}{
		{"", "n", "slow", true}, {"--dry-run", "y", "slow", false},
		{"", "y", "fast", true}, {"--yes", "n", "fast", false},
	} {
		for _, mode := range []string{"fast", "slow"} {
			s.run(0, strings.Replace(settings, "fast", mode, 1), "apply", "-f", "-", "--applyset", "app", "--history")
		}
		var out strings.Builder
		argv := append(strings.Fields("pando rollback app "+tc.flags), "-n", s.ns,
			"--kubeconfig", s.server.Kubeconfig, "--cache-dir", t.TempDir())
		cli.Run(t.Context(), argv, cli.Streams{In: terminalWith(t, tc.answer), Out: &out, ErrOut: &out})
		mode := s.server.Kubectl(t, "get", "configmap", "settings", "-o", "jsonpath={.data.mode}", "-n", s.ns)
		if strings.Contains(out.String(), `Roll back set "app"`) != tc.asks || mode != tc.mode ||
			strings.Count(out.String(), "data.mode: slow -> fast") != 1 {
			t.Errorf("%+v: the mode is %s\n%s", tc, mode, &out)
		}
	}
}

func TestAChartWithOnlyCRDsOrHooksIsInstalledWithoutAQuestion(t *testing.T) {
	s := newManifestSession(t)
	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{
		"Chart.yaml": {Data: []byte("{apiVersion: v2, name: c, version: 1.0.0}")},
		"templates/hook.yaml": {Data: []byte(
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: c, annotations: {helm.sh/hook: post-install}}}")},
	}); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	argv := []string{"pando", "apply", "--chart", dir, "--release", "c", "-n", s.ns,
		"--kubeconfig", s.server.Kubeconfig, "--cache-dir", t.TempDir()}
	if cli.Run(t.Context(), argv, cli.Streams{In: terminalWith(t, "n"), Out: &out, ErrOut: &out}) != 0 {
		t.Error(&out)
	}
}
