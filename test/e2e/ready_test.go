//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/pando-k8s/pando/test/lab"
	"github.com/pando-k8s/pando/test/lab/parts"
)

// newReadyCluster returns a cluster that works, logged in, for a scenario that is not about creating one.
// Its hosts have
// just booted from saved disks. The edits may change the spec, the bundle and the command that build it, but no host.
func newReadyCluster(t *testing.T, controlPlanes, workers int, edits ...func(*testCluster)) *testCluster {
	return newReadyClusterAt(t, lab.Version(t), controlPlanes, workers, edits...)
}

func newReadyClusterAt(
	t *testing.T, version string, controlPlanes, workers int, edits ...func(*testCluster),
) *testCluster {
	s := unbootedCluster(t, lab.Namespaces, version, controlPlanes, workers)
	underTest := s.pando
	for _, edit := range edits {
		edit(s)
	}
	spec, err := json.Marshal(s.Cluster)
	s.must(err)
	builder, err := parts.Digest(s.pando)
	s.must(err)
	hosts := controlPlanes + workers
	s.must(s.lab.LoadSaved(t.Context(), hosts, []string{builder, s.bundle, string(spec)}, func() { s.run(0, "apply") }))
	booted := time.Now()
	s.must(s.lab.Up(t.Context(), hosts))
	s.awaitBoot(booted)
	s.Logf("the saved cluster is ready after %.1fs", time.Since(booted).Seconds())
	s.pando = underTest
	return s
}

// builtByRelease is an edit that has the released Pando build a cluster of parts.V134, from a bundle of its own.
func builtByRelease(s *testCluster) {
	var err error
	s.pando, err = parts.ReleasedPando(s.Context())
	s.must(err)
	s.bundle, err = parts.ReleasedBundle(s.Context())
	s.must(err)
}

// awaitBoot logs in, and waits until a cluster whose hosts have all booted since a time works again without Pando's
// help. At first the API still reports what was true before.
func (s *testCluster) awaitBoot(since time.Time) {
	s.Helper()
	s.eventually("the API server answers", func() error {
		_, err := s.lab.Host(1).Run(
			"kubectl --kubeconfig /etc/kubernetes/admin.conf --request-timeout 10s get --raw /readyz")
		return err
	})
	s.login()
	s.eventually("the system's pods run again", func() error {
		text, err := s.tryKubectl("", "get", "pods", "-n", "kube-system", "-o", "json")
		if err != nil {
			return err
		}
		var pods corev1.PodList
		s.must(json.Unmarshal([]byte(text), &pods))
		for _, pod := range pods.Items {
			if !readySince(pod, since) {
				time.Sleep(time.Second) // kubectl is costly beside a cluster that starts
				return fmt.Errorf("%s has the containers %+v", pod.Name, pod.Status.ContainerStatuses)
			}
		}
		return nil
	})
	for _, host := range s.Spec.Hosts {
		s.checkLeases(since, host.Name)
	}
	for _, component := range []string{"kube-controller-manager", "kube-scheduler"} {
		s.checkLease(since, "kube-system", component)
	}
	s.eventually("the plan is empty", func() error {
		if r := s.start(s.command("plan")).wait(); r.code != 0 {
			return fmt.Errorf("it is %s%s", r.stdout, r.stderr)
		}
		return nil
	})
}

func readySince(pod corev1.Pod, since time.Time) bool {
	for _, container := range pod.Status.ContainerStatuses {
		running := container.State.Running
		if !container.Ready || running == nil || running.StartedAt.Time.Before(since) {
			return false
		}
	}
	return len(pod.Status.ContainerStatuses) > 0
}

// checkLeases requires each node's kubelet to report after a time: a Node's condition may be from before.
func (s *testCluster) checkLeases(after time.Time, nodes ...string) {
	s.Helper()
	for _, node := range nodes {
		s.checkLease(after, "kube-node-lease", node)
	}
}

func (s *testCluster) checkLease(after time.Time, namespace, name string) {
	s.Helper()
	s.eventually("the lease "+namespace+"/"+name+" is renewed", func() error {
		text, err := s.tryKubectl("", "-n", namespace, "get", "lease", name, "-o", "jsonpath={.spec.renewTime}")
		if renewed, _ := time.Parse(time.RFC3339, text); err == nil && renewed.Before(after) {
			err = fmt.Errorf("it is from %s", text)
		}
		return err
	})
}
