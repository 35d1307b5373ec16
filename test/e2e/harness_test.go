//go:build e2e

package e2e

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/test/lab"
)

// testCluster is a lab, a Cluster that a test edits, and the command that applies it.
type testCluster struct {
	*testing.T
	lab *lab.Lab
	v1alpha1.Cluster
	// bundle is passed with --bundle, unless it is empty.
	bundle string
	// dir is the command's home.
	dir                string
	pando, kubectlPath string
}

// newCluster boots the hosts of a cluster, and applies nothing yet. Without workers, the control planes take pods.
func newCluster(t *testing.T, controlPlanes, workers int) *testCluster {
	return newClusterAt(t, lab.Version(t), controlPlanes, workers)
}

func newClusterAt(t *testing.T, version string, controlPlanes, workers int) *testCluster {
	return newClusterOn(t, lab.Namespaces, version, controlPlanes, workers)
}

func newClusterOn(t *testing.T, kind lab.Kind, version string, controlPlanes, workers int) *testCluster {
	s := unbootedCluster(t, kind, version, controlPlanes, workers)
	s.must(s.lab.Up(t.Context(), controlPlanes+workers))
	return s
}

func unbootedCluster(t *testing.T, kind lab.Kind, version string, controlPlanes, workers int) *testCluster {
	s := &testCluster{
		T: t, dir: t.TempDir(), lab: lab.New(t, kind),
		pando: pandoUnderTest(t), bundle: lab.Bundle(t, version), kubectlPath: lab.Kubectl(t, version),
	}
	s.must(yaml.UnmarshalStrict([]byte(s.lab.Spec(version, controlPlanes, workers)), &s.Cluster))
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(s.lab.Host(1).Run(
				"kubectl --kubeconfig /etc/kubernetes/admin.conf --request-timeout 5s get nodes,pods -A -o wide"))
		}
	})
	return s
}

func pandoUnderTest(t *testing.T) string {
	if path := os.Getenv("PANDO_LAB_BINARY"); path != "" {
		return path
	}
	return lab.Pando(t)
}

func (s *testCluster) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// host returns the spec of host n, counted from 1.
func (s *testCluster) host(n int) *v1alpha1.Host {
	return &s.Spec.Hosts[slices.IndexFunc(s.Spec.Hosts, func(h v1alpha1.Host) bool {
		return h.Name == s.lab.Host(n).Name
	})]
}

// add boots host n, and lists it.
func (s *testCluster) add(n int, roles ...v1alpha1.Role) {
	s.Helper()
	h := s.lab.Host(n)
	s.must(h.Start())
	s.Spec.Hosts = append(s.Spec.Hosts, v1alpha1.Host{Name: h.Name, Address: h.Address, Roles: roles})
}

// merged returns a part of spec.kubeadm with the top-level fields of text set.
func (s *testCluster) merged(raw *runtime.RawExtension, text string) *runtime.RawExtension {
	s.Helper()
	fields := map[string]json.RawMessage{}
	if raw != nil {
		s.must(json.Unmarshal(raw.Raw, &fields))
	}
	s.must(yaml.Unmarshal([]byte(text), &fields))
	data, err := json.Marshal(fields)
	s.must(err)
	return &runtime.RawExtension{Raw: data}
}

// on runs a script on host n, and returns what it printed.
func (s *testCluster) on(n int, script string) string {
	s.Helper()
	output, err := s.lab.Host(n).Run(script)
	s.must(err)
	return strings.TrimSpace(output)
}

// untilOn waits for a script to succeed on host n. It polls there, so as to catch a short moment.
func (s *testCluster) untilOn(n int, limit time.Duration, script string) {
	s.Helper()
	s.on(n, fmt.Sprintf("for i in $(seq %d); do if %s; then exit; fi; sleep .05; done; exit 1",
		limit/(50*time.Millisecond), script))
}

// command returns `pando cluster VERB` for the Cluster as it now is.
func (s *testCluster) command(verb string, args ...string) *exec.Cmd {
	s.Helper()
	data, err := yaml.Marshal(s.Cluster)
	s.must(err)
	file, err := os.CreateTemp(s.dir, "cluster-*.yaml")
	s.must(err)
	_, err = file.Write(data)
	s.must(err)
	s.must(file.Close())
	args = append([]string{
		"cluster", verb, "-f", file.Name(), "--ssh-key", s.lab.KeyFile, "--known-hosts", s.lab.KnownHostsFile,
		"--ssh-timeout", s.lab.Kind.Scale(5 * time.Second).String(),
		"--timeout", s.lab.Kind.Scale(2 * time.Minute).String(),
	}, args...)
	if s.bundle != "" {
		args = append(args, "--bundle", s.bundle)
	}
	cmd := s.lab.Command(s.Context(), s.pando, args...)
	cmd.Env = []string{"HOME=" + s.dir, "XDG_CACHE_HOME=" + filepath.Join(s.dir, "cache"), "PATH=" + os.Getenv("PATH")}
	return cmd
}

// process is a command that is running.
type process struct {
	*testCluster
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
	lines          *bufio.Scanner
	began          time.Time
}

// result is how a command ended.
type result struct {
	stdout, stderr string
	code           int
}

func (s *testCluster) start(cmd *exec.Cmd) *process {
	s.Helper()
	p := &process{testCluster: s, cmd: cmd, began: time.Now()}
	s.Logf("$ pando %s", strings.Join(cmd.Args[slices.Index(cmd.Args, "cluster"):][:2], " "))
	cmd.Stdout = &p.stdout
	pipe, err := cmd.StderrPipe()
	s.must(err)
	p.lines = bufio.NewScanner(io.TeeReader(pipe, &p.stderr))
	s.must(cmd.Start())
	return p
}

// until reads progress up to a line that holds text, and reports whether one came.
func (p *process) until(text string) bool {
	for p.lines.Scan() {
		p.Logf("%5.1fs  %s", time.Since(p.began).Seconds(), p.lines.Text())
		if strings.Contains(p.lines.Text(), text) {
			return true
		}
	}
	return false
}

func (p *process) wait() result {
	p.until("\x00")
	_ = p.cmd.Wait() // the exit code tells
	p.Logf("%5.1fs  exit %d", time.Since(p.began).Seconds(), p.cmd.ProcessState.ExitCode())
	return result{p.stdout.String(), p.stderr.String(), p.cmd.ProcessState.ExitCode()}
}

// run runs `pando cluster VERB`, which must end with the exit code.
func (s *testCluster) run(code int, verb string, args ...string) result {
	s.Helper()
	r := s.start(s.command(verb, args...)).wait()
	if r.code != code {
		s.Fatalf("%s: exit code %d, want %d\n%s", verb, r.code, code, r.stdout)
	}
	return r
}

// refused runs a command that must fail and say all of texts.
func (s *testCluster) refused(verb string, texts ...string) result {
	s.Helper()
	r := s.run(1, verb, "--yes")
	s.contains(r.stderr, texts...)
	return r
}

func (s *testCluster) contains(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Errorf("no %q in:\n%s", part, text)
		}
	}
}

// plan returns the plan, which must have steps.
func (s *testCluster) plan(args ...string) cluster.Plan {
	s.Helper()
	var plan cluster.Plan
	s.must(json.Unmarshal([]byte(s.run(1, "plan", append(args, "-o", "json")...).stdout), &plan))
	return plan
}

// apply applies the Cluster. The run must take just the steps that its plan predicted, and leave an empty plan.
func (s *testCluster) apply(args ...string) []cluster.Step {
	s.Helper()
	return s.applyButFor(func(cluster.Step) bool { return false }, args...)
}

// applyButFor is apply for a plan with steps that may turn out needless, which is asked of each after the run.
func (s *testCluster) applyButFor(needless func(cluster.Step) bool, args ...string) []cluster.Step {
	s.Helper()
	planned := s.plan(args...).Steps
	var taken cluster.Plan
	s.must(json.Unmarshal([]byte(s.run(0, "apply", append(args, "--yes", "-o", "json")...).stdout), &taken))
	if want, got := stepNames(slices.DeleteFunc(planned, needless)), stepNames(taken.Steps); !slices.Equal(want, got) {
		s.Errorf("the plan was %q, and the run took %q", want, got)
		for _, step := range taken.Steps {
			s.Logf("%s: %s", step, step.Reason)
		}
	}
	s.run(0, "plan")
	return taken.Steps
}

func stepNames(steps []cluster.Step) []string {
	var list []string
	for _, step := range steps {
		list = append(list, step.String())
	}
	slices.Sort(list)
	return list
}

func (s *testCluster) status() cluster.Status {
	s.Helper()
	var status cluster.Status
	s.must(json.Unmarshal([]byte(s.run(0, "status", "-o", "json").stdout), &status))
	return status
}

// eventually waits for a condition.
func (s *testCluster) eventually(what string, condition func() error) {
	s.Helper()
	for deadline := time.Now().Add(s.lab.Kind.Scale(3 * time.Minute)); ; time.Sleep(300 * time.Millisecond) {
		err := condition()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			s.Fatalf("%s: %v", what, err)
		}
	}
}
