//go:build e2e

package e2e

import (
	"fmt"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

// killWhen starts a run, and kills it as soon as it has printed line and the script succeeds on host n.
func (s *testCluster) killWhen(verb, line string, n int, script string) result {
	s.Helper()
	p := s.startUntil(verb, line, n, script)
	s.must(p.cmd.Process.Kill())
	return p.wait()
}

func (s *testCluster) startUntil(verb, line string, n int, script string) *process {
	s.Helper()
	p := s.start(s.command(verb, "--yes"))
	if !p.until(line) {
		s.Fatalf("the run ended without %q", line)
	}
	s.untilOn(n, 2*time.Minute, script)
	return p
}

// TestInterruptedRuns kills runs, drops their connections and cuts power, in the steps where that hurts most.
func TestInterruptedRuns(t *testing.T) {
	s := newCluster(t, 2, 0)
	s.killWhen("apply", "h1: install ...", 1, "pgrep -f 'ctr .*impor[t]'")

	t.Log("a second run is refused, and told who holds the lock")
	first := s.startUntil("apply", "h1: init ...", 1, "test -f /etc/kubernetes/pki/ca.crt")
	ca := s.on(1, "cat /etc/kubernetes/pki/ca.crt")
	s.refused("apply", "another run holds the lock", fmt.Sprint("process ", first.cmd.Process.Pid))
	s.must(first.cmd.Process.Kill())
	first.wait()

	t.Log("the next run waits for the init; then power fails while etcd has a learner")
	p := s.startUntil("apply", "h2: join-control-plane ...", 2, "test -f /etc/kubernetes/manifests/etcd.yaml")
	if leak := regexp.MustCompile(`\b[a-z0-9]{6}\.[a-z0-9]{16}\b|PRIVATE KEY`).FindString(s.on(2,
		"ps -eo args; journalctl -o cat")); leak != "" {
		t.Errorf("a process or a log of h2 shows %q", leak)
	}
	s.must(s.lab.Host(2).Stop())
	s.must(s.lab.Host(2).Start())
	s.contains(p.wait().stderr, "of another run is still under way", "h2: join-control-plane failed")

	t.Log("a connection that goes silent takes its lock with it")
	p = s.startUntil("apply", "h2: join-control-plane ...", 2, "pgrep -x kubeadm")
	s.contains(p.stderr.String(), "h2: remove-member done", "h2: undo done")
	s.must(p.cmd.Process.Signal(syscall.SIGSTOP))
	s.run(0, "apply")
	s.must(p.cmd.Process.Kill())
	p.wait()
	s.run(0, "plan")
	if s.on(2, "cat /etc/kubernetes/pki/ca.crt") != ca {
		t.Error("the cluster was founded twice")
	}
	s.checkMembers(1, "h1", "h2")
	s.login()
	s.checkNodes("h1", "h2")
	s.checkTraffic("h1", "h2")

	t.Log("a removal and a delete are finished too")
	s.host(1).State = v1alpha1.StateAbsent
	s.killWhen("apply", "h1: remove-member ...", 1, "true")
	s.killWhen("apply", "h1: reset ...", 1, "systemctl is-active pando-step | grep -q activating")
	s.run(0, "apply", "--yes")
	s.checkMembers(2, "h2")
	s.checkBare(1)
	s.killWhen("delete", "h2: reset ...", 2, "grep -q leaving /var/lib/pando/mark.json")
	s.run(0, "delete", "--yes")
	s.checkBare(2)
}

// TestFailureShowsItsCause has a kubelet refuse its configuration.
func TestFailureShowsItsCause(t *testing.T) {
	s := newCluster(t, 1, 0)
	sound := s.Spec.Kubeadm.KubeletConfiguration
	s.Spec.Kubeadm.KubeletConfiguration = s.merged(sound, "featureGates: {NoSuchGate: true}")
	s.refused("apply", "init h1: the kubelet keeps crashing", "journalctl -u kubelet",
		"unrecognized feature gate: NoSuchGate")

	s.Spec.Kubeadm.KubeletConfiguration = sound
	if steps := fmt.Sprint(stepNames(s.apply())); steps != "[init h1 route h1 undo h1]" {
		t.Errorf("the second run took %s", steps)
	}
}
