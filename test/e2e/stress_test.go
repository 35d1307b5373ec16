//go:build e2e

package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/pando-k8s/pando/test/lab"
	"github.com/pando-k8s/pando/test/lab/parts"
)

// TestStressHost has each attempt to make one cluster meet another fault, and then fills the disk under its backup.
func TestStressHost(t *testing.T) {
	s := newCluster(t, 1, 0)
	s.Spec.SSH.User = "ops"
	s.on(1, "mount -t tmpfs -o size=30m full /usr/local/bin")
	s.refused("apply", "install h1", "/usr/local/bin/", "No space left on device", "again")
	s.on(1, "mount -o remount,size=1g /usr/local/bin")

	p := s.startUntil("apply", "h1: install ...", 1, "test -x /usr/local/bin/kubelet")
	s.on(1, "mv /etc/sudoers.d/ops /etc/sudoers.d/ops.off")
	s.contains(p.wait().stderr, "h1", "sudo", "again")
	s.on(1, "mv /etc/sudoers.d/ops.off /etc/sudoers.d/ops")

	p = s.startUntil("apply", "h1: init ...", 1, "pgrep -x kubeadm")
	s.must(p.cmd.Process.Signal(syscall.SIGTERM))
	if r := p.wait(); r.code != 130 {
		t.Errorf("SIGTERM gave exit code %d", r.code)
	}

	p = s.startUntil("apply", "h1: route ...", 1, "pkill -KILL -x kube-apiserver")
	if r := p.wait(); r.code != 0 {
		t.Fatalf("a restart of the API server gave exit code %d", r.code)
	}
	s.run(0, "plan")

	good, err := os.ReadFile(s.backUp())
	s.must(err)
	file := filepath.Join(s.smallDisk(len(good)*3/2), "lab.backup")
	s.must(os.WriteFile(file, good, 0o600))
	s.contains(s.withPassphrase(passphrase, "backup", "-o", file).wait().stderr, "no space left on device")
	s.checkAlone(file, good)
}

// TestStressBundle fills the disk under a build, and stops another.
func TestStressBundle(t *testing.T) {
	s, version := &testCluster{T: t}, lab.Version(t)
	folder, err := parts.Folder(t.Context(), version)
	s.must(err)
	pando, err := parts.Pando(t.Context())
	s.must(err)
	build := func(dir string) (*exec.Cmd, string) {
		file := filepath.Join(dir, "bundle.tar")
		s.must(os.WriteFile(file, []byte("old"), 0o600))
		return exec.Command(pando, "bundle", "build", "--version", version, "--from", folder, "-o", file), file
	}
	cmd, file := build(s.smallDisk(10 << 20))
	output, _ := cmd.CombinedOutput()
	s.contains(string(output), "no space left on device")
	s.checkAlone(file, []byte("old"))

	cmd, file = build(t.TempDir())
	s.must(cmd.Start())
	s.must(parts.Run(t.Context(), "sh",
		"-c", `for i in $(seq 6000); do [ $(ls -A "$0" | wc -l) = 1 ] || exit 0; sleep .01; done; exit 1`,
		filepath.Dir(file)))
	s.must(cmd.Process.Signal(syscall.SIGTERM))
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 130 {
		t.Errorf("SIGTERM gave %s", cmd.ProcessState)
	}
	s.checkAlone(file, []byte("old"))
}

func (s *testCluster) smallDisk(size int) string {
	dir := s.TempDir()
	s.must(syscall.Mount("small", dir, "tmpfs", 0, "size="+strconv.Itoa(size)))
	s.Cleanup(func() { s.must(syscall.Unmount(dir, 0)) })
	return dir
}

// checkAlone requires a file to be as it was, with nothing left beside it.
func (s *testCluster) checkAlone(file string, want []byte) {
	s.Helper()
	got, _ := os.ReadFile(file)
	if entries, _ := os.ReadDir(filepath.Dir(file)); !bytes.Equal(got, want) || len(entries) != 1 {
		s.Errorf("the file has %d bytes and had %d, and its folder holds %v", len(got), len(want), entries)
	}
}
