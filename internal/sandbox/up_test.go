package sandbox_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

func TestDataSurvivesEveryKindOfStop(t *testing.T) {
	t.Parallel()
	b := newBox(t, strings.Repeat("a long name, with spaces ", 6)+"and 'quotes'")
	b.write("notes.txt", "mine")
	b.env = []string{"KUBECONFIG=" + b.path("notes.txt")}

	var ups sync.WaitGroup
	for range 2 {
		ups.Go(func() {
			if output, err := b.try("up", "--no-operator"); err != nil {
				t.Errorf("one of two at once: %v\n%s", err, output)
			}
		})
	}
	ups.Wait()
	b.kubectl("kubeconfig", "run", "kept", "--image=x") // needs the default ServiceAccount
	b.kubectl("kubeconfig", "create", "rolebinding", "ann", "--clusterrole=admin", "--user=ann")
	b.kubectl("kubeconfig", "config", "set-context", "--current", "--namespace=kube-public")
	b.write("copy", b.read("kubeconfig"))

	before := b.processes()
	export, err := b.command("up", "--no-operator").Output()
	if err != nil || !maps.Equal(before, b.processes()) {
		t.Fatalf("a second up changed the processes: %v", err)
	}
	if path, _ := exec.Command("sh",
		"-c", string(export)+`printf %s "$KUBECONFIG"`).Output(); string(path) != b.path("kubeconfig") {
		t.Errorf("%s sets KUBECONFIG to %s", export, path)
	}

	for _, stop := range []string{"kube-controller-manager", "kube-apiserver", "supervisor", "down"} {
		if stop == "down" {
			b.run("down")
			b.expectProcesses(0)
		} else {
			b.kill(stop)
		}
		b.run("up", "--no-operator")
		b.expectProcesses(3)
		b.kubectl("copy", "get", "pod", "kept", "--namespace=default", "--as=ann")
	}
	if !strings.Contains(b.read("kubeconfig"), "namespace: kube-public") {
		t.Error("the namespace that the user chose is gone from the kubeconfig")
	}

	b.run("down", "--purge")
	b.expectProcesses(0)
	if left, _ := filepath.Glob(b.path("*")); len(left) != 2 || b.read("notes.txt") != "mine" {
		t.Errorf("the purge left %q, want the user's two files", left)
	}
}

func TestUpRunsTheOperatorAndAppliesFiles(t *testing.T) {
	t.Parallel()
	b := newBox(t, "box")
	b.write("in/root.yaml",
		"{apiVersion: v1, kind: Namespace, metadata: {name: team, labels: {accurate.cybozu.com/type: root}}}")
	b.write("sub.yaml",
		"{apiVersion: accurate.cybozu.com/v2, kind: SubNamespace, metadata: {name: team-dev, namespace: team}}")
	var stderr strings.Builder
	b.write("config.yaml", "maxDepth: 1")
	up := b.command("up", "--config-file", b.path("config.yaml"), "-f", b.path("in"), "-f", "../../examples/platform")
	up.Stderr = &stderr
	stdout, err := up.Output()
	if want := "export KUBECONFIG=" + b.path("kubeconfig") + "\n"; err != nil || string(stdout) != want {
		t.Fatalf("got %q, %v; want only %q\n%s", stdout, err, want, &stderr)
	}
	b.kubectl("kubeconfig", "get", "database", "orders", "--namespace=shop")

	b.kill("operator")
	b.run("up", "-f", b.path("sub.yaml")) // passes the operator's webhook
	b.expectProcesses(4)
	b.kubectl("kubeconfig", "wait", "--for=create", "namespace/team-dev", "--timeout=90s")

	// The config is remembered, an invalid one changes nothing, and another one is in force when up returns.
	b.write("deep.yaml",
		"{apiVersion: accurate.cybozu.com/v2, kind: SubNamespace, metadata: {name: deep, namespace: team-dev}}")
	before := b.processes()
	b.refuses("maxDepth is 1", "up", "--config-file", b.path("config.yaml"), "-f", b.path("deep.yaml"))
	b.write("config.yaml", "maxDepth: -1")
	b.refuses("config.yaml:1: maxDepth must not be negative", "up", "--config-file", b.path("config.yaml"))
	b.refuses("maxDepth is 1", "up", "-f", b.path("deep.yaml"))
	if !maps.Equal(before, b.processes()) {
		t.Error("the sandbox was restarted for the config that it had")
	}
	b.write("config.yaml", "maxDepth: 2")
	b.run("up", "--config-file", b.path("config.yaml"), "-f", b.path("deep.yaml"))

	b.refuses("the sandbox itself is running", "up", "--no-operator", "-f", b.path("absent.yaml"))
	b.expectProcesses(3)
}

func TestUpLeavesOtherProgramsTheirPortPipeAndProcessID(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	bystander := exec.Command("sleep", "600")
	bystander.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := bystander.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = bystander.Process.Signal(syscall.SIGUSR1)
		if err := bystander.Wait(); !strings.Contains(fmt.Sprint(err), "user defined signal 1") {
			t.Errorf("the process that had inherited the id ended with: %v", err)
		}
	}()

	// The folder as a reboot leaves it.
	b := newBox(t, "box")
	b.write("sandbox.json", fmt.Sprintf(`{"kind": "PandoSandbox", "version": 1, "ports": {"apiServer": %d}}`,
		listener.Addr().(*net.TCPAddr).Port))
	for _, process := range []string{"supervisor", "kube-apiserver", "kube-controller-manager", "operator"} {
		b.write("run/"+process+".pid", strconv.Itoa(bystander.Process.Pid))
	}
	// The caller's pipe must close when up ends, although the sandbox runs on.
	pipe, callersEnd, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	up := b.command("up", "--no-operator")
	up.ExtraFiles = []*os.File{nil, callersEnd}
	if output, err := up.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	_ = errors.Join(callersEnd.Close(), pipe.SetReadDeadline(time.Now().Add(time.Minute)))
	if _, err := io.ReadAll(pipe); err != nil {
		t.Errorf("the sandbox holds its caller's pipe: %v", err)
	}

	if err := os.Remove(b.path("kubeconfig")); err != nil {
		t.Fatal(err)
	}
	b.run("up", "--no-operator")
	b.kubectl("kubeconfig", "get", "namespace", "default")

	if err := os.RemoveAll(b.dir); err != nil {
		t.Fatal(err)
	}
	sandboxtest.Eventually(t, "the sandbox of a deleted folder to stop", func() error {
		if left := b.processes(); len(left) > 0 {
			return fmt.Errorf("these run: %v", left)
		}
		return nil
	})
}

func TestFailedStartShowsTheLogAndLeavesNothingRunning(t *testing.T) {
	t.Parallel()
	b := newBox(t, "box")
	b.write("bin/kube-apiserver", "#!/bin/sh\necho 'unknown flag: --fresh' >&2\nexit 3\n")
	b.write("bin/kube-controller-manager", "#!/bin/sh\n")
	b.env = []string{"KUBEBUILDER_ASSETS=" + b.path("bin")}
	b.refuses("error: start kube-apiserver: it stopped (exit status 3)\nthe end of "+b.path("logs/kube-apiserver.log")+
		":\n  unknown flag: --fresh\n", "up")
	b.expectProcesses(0)
}

func TestInterruptedStartLeavesNothingRunning(t *testing.T) {
	t.Parallel()
	b := newBox(t, "box")
	b.write("bin/kube-apiserver", "#!/bin/sh\necho slow\nsleep 600\n")
	b.write("bin/kube-controller-manager", "#!/bin/sh\n")
	b.env = []string{"KUBEBUILDER_ASSETS=" + b.path("bin")}
	up := b.command("up")
	if err := up.Start(); err != nil {
		t.Fatal(err)
	}
	sandboxtest.Eventually(t, "the API server to start", func() error {
		if log, _ := os.ReadFile(b.path("logs/kube-apiserver.log")); len(log) == 0 {
			return errors.New("its log is empty")
		}
		return nil
	})
	_ = up.Process.Signal(os.Interrupt)
	if err := up.Wait(); up.ProcessState.ExitCode() != 130 {
		t.Errorf("up ended with: %v", err)
	}
	b.expectProcesses(0)
}

func TestFoldersOfOthersAreLeftAlone(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ file, text, want string }{
		{"kubeconfig", "mine", "is not a sandbox"},
		{"logs/app.log", "mine", "is not a sandbox"},
		{"sandbox.json", `{"version": 1}`, "is not a sandbox"},
		{"sandbox.json", `{"kind": "PandoSandbox", "version": 2}`, "use a newer pando"},
	} {
		b := newBox(t, "box")
		b.write(test.file, test.text)
		b.refuses(test.want, "up")
		b.refuses(test.want, "down", "--purge")
		if all, _ := filepath.Glob(b.path("*")); len(all) != 1 || b.read(test.file) != test.text {
			t.Errorf("the folder with %s now holds %q", test.file, all)
		}
	}
}

func TestDownOfNothingSucceedsAndMakesNothing(t *testing.T) {
	t.Parallel()
	b := newBox(t, "absent")
	b.run("down", "--purge")
	if _, err := os.Stat(b.dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the folder: %v", err)
	}
	b.dir = ""
	b.refuses("has no name", "down", "--purge")
}
