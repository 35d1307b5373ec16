//go:build bench

package bench

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pando-k8s/pando/internal/testing/apiproxy"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// pandoPath returns the binary that `make bench` has built.
func pandoPath(t *testing.T) string {
	t.Helper()
	path, err := filepath.Abs("../../bin/pando")
	if err == nil {
		_, err = os.Stat(path)
	}
	if err != nil {
		t.Fatalf("%v; run the benchmarks with `make bench`", err)
	}
	return path
}

// command prepares a run of pando or kubectl with an empty home folder, and so with no cache.
func command(t *testing.T, kubeconfig, binary string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), binary, args...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "KUBECONFIG=" + kubeconfig}
	return cmd
}

// usage is what one run of a command took.
type usage struct {
	time    time.Duration
	peakMiB float64
}

func (u usage) String() string { return fmt.Sprintf("%s, %.0f MiB", seconds(u.time), u.peakMiB) }

// measure runs cmd, which must exit with wantCode. Its standard output is dropped unless cmd.Stdout is set.
func measure(t *testing.T, cmd *exec.Cmd, wantCode int) usage {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = io.MultiWriter(&stderr, cmp.Or(cmd.Stderr, io.Discard))
	start := time.Now()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan time.Duration)
	go func() {
		_ = cmd.Wait() // judged by its exit code below
		ended <- time.Since(start)
	}()
	var u usage
	for sample := time.Tick(5 * time.Millisecond); u.time == 0; {
		select {
		case u.time = <-ended:
		case <-sample:
			u.peakMiB = max(u.peakMiB, peakMiB(cmd.Process.Pid))
		}
	}
	if code := cmd.ProcessState.ExitCode(); code != wantCode {
		t.Fatalf("%.200s: exit code %d, want %d; its output ends:\n%s",
			cmd, code, wantCode, stderr.Bytes()[max(0, stderr.Len()-4000):])
	}
	return u
}

// peakMiB returns the largest resident size that a running process has had, or 0 outside Linux.
// The figure that wait(2) gives will not do: it starts from the size of the parent, which holds etcd.
func peakMiB(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kiB float64
	_, _ = fmt.Sscan(rest, &kiB)
	return kiB / 1024
}

// median repeats run seven times, or for as long as three seconds allow, and returns the middle one by time.
func median(run func() usage) usage {
	var runs []usage
	for start := time.Now(); len(runs) < 7 && time.Since(start) < 3*time.Second; {
		runs = append(runs, run())
	}
	slices.SortFunc(runs, func(a, b usage) int { return cmp.Compare(a.time, b.time) })
	return runs[len(runs)/2]
}

// traffic counts requests. A dry run is a request, but no write.
type traffic struct{ requests, writes int }

// countTraffic returns what passes through proxy during run.
func countTraffic(proxy *apiproxy.Proxy, run func()) (c traffic) {
	proxy.Reset()
	run()
	for _, r := range proxy.Requests() {
		c.requests++
		if r.Method != http.MethodGet && !r.Query.Has("dryRun") {
			c.writes++
		}
	}
	return c
}
