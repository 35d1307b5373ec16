// Package ansible tests the collection pando.k8s with the real Ansible, and compares it with kubernetes.core.
package ansible

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/pando-k8s/pando/internal/cli"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

// systemPython is the one for which Debian installs the Kubernetes client.
const systemPython = "/usr/bin/python3"

// TestMain lets this program stand in for pando, which saves building that.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "ansible" {
		os.Exit(cli.Run(context.Background(), os.Args, cli.Streams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}))
	}
	sandboxtest.Main(m)
}

type object = map[string]any

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// controller is a folder with testdata, which is also the home of a user who has run `pando ansible install`.
type controller struct {
	t          *testing.T
	dir, pando string
	env        []string
}

// newController leaves pando off PATH, and passes on nothing that could name another cluster.
func newController(t *testing.T, kubeconfig string) *controller {
	t.Helper()
	if _, err := exec.LookPath("ansible-playbook"); err != nil {
		t.Skip("ansible-playbook is not installed")
	}
	pando, err := os.Executable()
	must(t, err)
	c := &controller{t: t, dir: t.TempDir(), pando: pando}
	c.env = []string{
		"HOME=" + c.dir, "TMPDIR=" + t.TempDir(), "KUBECONFIG=" + kubeconfig, "LC_ALL=C.UTF-8",
		"PATH=" + filepath.Dir(sandboxtest.KubectlPath(t)) + ":/usr/bin:/bin", "GORACE=atexit_sleep_ms=0",
		"ANSIBLE_LOCALHOST_WARNING=false", "ANSIBLE_INVENTORY_UNPARSED_WARNING=false",
		"ANSIBLE_REMOTE_TMP=" + t.TempDir(), "ANSIBLE_CALLBACKS_ENABLED=record",
	}
	must(t, os.CopyFS(c.dir, os.DirFS("testdata")))
	c.run(pando, "ansible", "install")
	return c
}

func (c *controller) write(name, content string) string {
	c.t.Helper()
	path := filepath.Join(c.dir, name)
	must(c.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// run returns all that a program prints, and fails the test if the program fails.
func (c *controller) run(program string, args ...string) string {
	c.t.Helper()
	cmd := exec.CommandContext(c.t.Context(), program, args...)
	cmd.Dir, cmd.Env = c.dir, c.env
	output, err := cmd.CombinedOutput()
	if err != nil {
		c.t.Fatalf("%s: %v; its output ends:\n%s", cmd, err, output[max(0, len(output)-6000):])
	}
	return string(output)
}

// outcome is a task's result, as testdata/callback_plugins/record.py writes it.
type outcome struct {
	Task, Action string
	Result       object
}

// play runs a playbook, and returns each task's outcome and what Ansible has printed.
func (c *controller) play(args ...string) (outcomes []outcome, output string) {
	c.t.Helper()
	record := c.write("record.jsonl", "")
	output = c.run("ansible-playbook", args...)
	data, err := os.ReadFile(record)
	must(c.t, err)
	for line := range bytes.Lines(data) {
		var o outcome
		must(c.t, json.Unmarshal(line, &o))
		outcomes = append(outcomes, o)
	}
	return outcomes, output
}
