package sandbox_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/pando-k8s/pando/internal/cli"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

const asPando = "PANDO_TEST_AS_COMMAND"

// TestMain lets the test binary stand in for pando, which starts copies of itself.
func TestMain(m *testing.M) {
	if os.Getenv(asPando) == "" {
		os.Exit(m.Run())
	}
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	os.Exit(cli.Run(ctx, os.Args, cli.Streams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}))
}

// box is a sandbox folder as a user handles it.
type box struct {
	t   *testing.T
	dir string
	env []string
}

func newBox(t *testing.T, name string) *box {
	b := &box{t: t, dir: filepath.Join(t.TempDir(), name)}
	t.Cleanup(func() { _, _ = b.try("down") })
	return b
}

func (b *box) path(name string) string { return filepath.Join(b.dir, name) }

func (b *box) command(args ...string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], append([]string{"sandbox", args[0], "--dir", b.dir}, args[1:]...)...)
	cmd.Env = append(append(os.Environ(), asPando+"=1"), b.env...)
	return cmd
}

func (b *box) try(args ...string) (string, error) {
	output, err := b.command(args...).CombinedOutput()
	return string(output), err
}

func (b *box) run(args ...string) string {
	b.t.Helper()
	output, err := b.try(args...)
	if err != nil {
		b.t.Fatalf("sandbox %v: %v\n%s", args, err, output)
	}
	return output
}

func (b *box) refuses(want string, args ...string) {
	b.t.Helper()
	if output, err := b.try(args...); err == nil || !strings.Contains(output, want) {
		b.t.Errorf("sandbox %v: %v\n%s\nwant a failure that says: %s", args, err, output, want)
	}
}

// kubectl takes a kubeconfig inside the folder.
func (b *box) kubectl(kubeconfig string, args ...string) string {
	b.t.Helper()
	args = append([]string{"--kubeconfig", b.path(kubeconfig), "--cache-dir", b.t.TempDir()}, args...)
	output, err := exec.Command(sandboxtest.KubectlPath(b.t), args...).CombinedOutput()
	if err != nil {
		b.t.Fatalf("kubectl %v: %v\n%s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

func (b *box) read(name string) string {
	b.t.Helper()
	data, err := os.ReadFile(b.path(name))
	if err != nil {
		b.t.Fatal(err)
	}
	return string(data)
}

func (b *box) write(name, text string) {
	b.t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(b.path(name)), 0o700),
		os.WriteFile(b.path(name), []byte(text), 0o700)); err != nil {
		b.t.Fatal(err)
	}
}

func (b *box) pid(process string) int {
	b.t.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(b.read("run/" + process + ".pid")))
	if err != nil {
		b.t.Fatal(err)
	}
	return pid
}

func (b *box) kill(process string) {
	b.t.Helper()
	pid := b.pid(process)
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		b.t.Fatal(err)
	}
	sandboxtest.Eventually(b.t, "the end of "+process, func() error {
		if _, alive := b.processes()[pid]; alive {
			return errors.New("it runs")
		}
		return nil
	})
}

// processes returns the live processes whose command line names the folder.
func (b *box) processes() map[int]string {
	b.t.Helper()
	if runtime.GOOS != "linux" {
		b.t.Skip("the list of processes is read from /proc")
	}
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	found := map[int]string{}
	for _, path := range paths {
		if line, _ := os.ReadFile(path); strings.Contains(string(line), b.dir) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			found[pid], _, _ = strings.Cut(string(line), "\x00")
		}
	}
	return found
}

func (b *box) expectProcesses(want int) {
	b.t.Helper()
	if got := b.processes(); len(got) != want {
		b.t.Fatalf("%d processes run, want %d: %v", len(got), want, got)
	}
}
