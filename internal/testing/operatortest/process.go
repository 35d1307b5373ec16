package operatortest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/pando-k8s/pando/internal/testing/porttest"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

// Process is one replica of the operator, with the cache mutation detector on.
type Process struct {
	// Webhooks is the address on which it serves them.
	Webhooks string

	args           []string
	metrics, probe string
	logFile        string
	cmd            *exec.Cmd
}

// New prepares a replica. At cleanup it is killed, and its log is checked.
func New(t *testing.T, kubeconfig string, flags ...string) *Process {
	p := &Process{Webhooks: porttest.Reserve(t).String(), metrics: porttest.Reserve(t).String(),
		probe: porttest.Reserve(t).String(), logFile: filepath.Join(t.TempDir(), "log")}
	p.args = append([]string{"operator", "--kubeconfig", kubeconfig, "--log-level", "debug",
		"--webhook-addr", p.Webhooks, "--metrics-addr", p.metrics, "--health-probe-addr", p.probe}, flags...)
	t.Cleanup(func() {
		p.Kill()
		text := p.Log()
		for _, sign := range []string{"DATA RACE", "panic", "ALTERED", SecretValue} {
			if strings.Contains(text, sign) {
				t.Errorf("the operator's log holds %q", sign)
			}
		}
		if t.Failed() {
			t.Logf("the end of the operator's log:\n%s", text[max(0, len(text)-6000):])
		}
	})
	return p
}

// Start returns once the replica is ready. It may be started again after Stop or Kill.
func (p *Process) Start(t *testing.T) *Process {
	t.Helper()
	out, err := os.OpenFile(p.logFile, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(t, err)
	defer out.Close()
	p.cmd = exec.CommandContext(context.Background(), os.Args[0], p.args...)
	p.cmd.Env = append(os.Environ(), asPando+"=1", "KUBE_CACHE_MUTATION_DETECTOR=true")
	p.cmd.Stdout, p.cmd.Stderr = out, out
	_, err = p.cmd.StdinPipe()
	must(t, err)
	must(t, p.cmd.Start())
	sandboxtest.Eventually(t, "the operator to be ready", func() error {
		if strings.Contains("\n"+p.Log(), "\nerror: ") {
			t.Fatal("the operator has exited")
		}
		return p.Ready()
	})
	return p
}

func (p *Process) Kill() {
	if p.cmd != nil {
		_ = p.cmd.Process.Kill()
		_ = p.cmd.Wait()
		p.cmd = nil
	}
}

// Stop sends SIGTERM, and fails the test unless the replica exits with 0.
func (p *Process) Stop(t *testing.T) {
	t.Helper()
	must(t, p.cmd.Process.Signal(syscall.SIGTERM))
	must(t, p.cmd.Wait())
	p.cmd = nil
}

func (p *Process) Log() string {
	text, _ := os.ReadFile(p.logFile)
	return string(text)
}

// Metric returns the value of the series that is written exactly so, or 0.
func (p *Process) Metric(t *testing.T, series string) (value float64) {
	t.Helper()
	text, err := httpGet("http://" + p.metrics + "/metrics")
	must(t, err)
	if _, rest, found := strings.Cut(text, "\n"+series+" "); found {
		_, err = fmt.Sscan(rest, &value)
		must(t, err)
	}
	return value
}

// Ready says why the replica's readiness probe fails.
func (p *Process) Ready() error {
	_, err := httpGet("http://" + p.probe + "/readyz")
	return err
}

func httpGet(url string) (string, error) {
	response, err := http.Get(url) //nolint:noctx // it is our own process, on loopback
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s", response.Status, body)
	}
	return string(body), err
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
