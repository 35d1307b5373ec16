//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/pando-k8s/pando/internal/cluster/ssh"
	"github.com/pando-k8s/pando/internal/cluster/versions"
	"github.com/pando-k8s/pando/test/lab"
	"github.com/pando-k8s/pando/test/lab/parts"
)

// guardedService has two replicas and a budget. Like any server that must not drop requests, it outlives its endpoint.
const guardedService = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec:
      terminationGracePeriodSeconds: 3
      containers:
      - name: web
        image: IMAGE
        command: [/bin/busybox, sh, -c, "echo shop > /dev/shm/index.html; exec /bin/busybox httpd -f -p 8080 -h /dev/shm"]
        readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1}
---
apiVersion: v1
kind: Service
metadata: {name: shop}
spec: {selector: {app: shop}, ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: shop}
spec: {minAvailable: 1, selector: {matchLabels: {app: shop}}}
`

// through returns a way to connect from host n, as its own programs do.
func (s *testCluster) through(n int) func(context.Context, string, string) (net.Conn, error) {
	s.Helper()
	dialer, err := ssh.NewDialer(ssh.Options{
		KeyFiles: []string{s.lab.KeyFile}, KnownHostsFile: s.lab.KnownHostsFile, DialContext: s.lab.DialContext,
	})
	s.must(err)
	conn, err := dialer.Dial(s.Context(), ssh.Target{Address: s.lab.Host(n).Address})
	s.must(err)
	s.Cleanup(func() { conn.Close(); dialer.Close() })
	return conn.DialContext
}

// clientOn returns a client that goes through the local proxy of host n.
func (s *testCluster) clientOn(n int) kubernetes.Interface {
	s.Helper()
	config, err := clientcmd.BuildConfigFromFlags("https://127.0.0.1:7443", s.kubeconfig())
	s.must(err)
	config.Dial, config.QPS = s.through(n), -1
	return kubernetes.NewForConfigOrDie(config)
}

// watchOutages makes a request five times a second until stop, which returns the longest time between two successes.
func watchOutages(ctx context.Context, request func(context.Context) error) (stop func() time.Duration) {
	ctx, cancel := context.WithCancel(ctx)
	var longest time.Duration
	var done sync.WaitGroup
	done.Go(func() {
		for last := time.Now(); ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
			attempt, cancel := context.WithTimeout(ctx, 2*time.Second)
			err := request(attempt)
			cancel()
			if longest = max(longest, time.Since(last)); err == nil {
				last = time.Now()
			}
		}
	})
	return func() time.Duration {
		cancel()
		done.Wait()
		return longest
	}
}

// checkUpgraded requires every part of the cluster to be at the declared version, and no node to be cordoned.
func (s *testCluster) checkUpgraded(nodes ...string) {
	s.Helper()
	s.checkNodes(nodes...)
	release, _ := versions.Lookup(s.Spec.Version)
	want := []string{s.Spec.Version, "registry.k8s.io/etcd:" + parts.EtcdTag(s.Spec.Version),
		"registry.k8s.io/coredns/coredns:" + release.Components.CoreDNS}
	for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy"} {
		want = append(want, "registry.k8s.io/"+name+":"+s.Spec.Version)
	}
	slices.Sort(want)
	s.eventually("the old pods have gone", func() error {
		running := strings.Fields(s.kubectl("get", "nodes,pods", "-n", "kube-system",
			"-o", "jsonpath={..kubeletVersion} {..spec.containers[*].image}"))
		if slices.Sort(running); !slices.Equal(slices.Compact(running), want) {
			return fmt.Errorf("the cluster runs %q, want %q", running, want)
		}
		return nil
	})
	s.run(0, "plan")
}

// keepWriting creates ConfigMaps through the proxy of host n. Its stop requires every acknowledged one to be stored,
// and returns the longest time without a successful write.
func (s *testCluster) keepWriting(n int) (stop func() time.Duration) {
	return s.keepWritingWith(s.clientOn(n))
}

func (s *testCluster) keepWritingWith(client kubernetes.Interface) (stop func() time.Duration) {
	configMaps := client.CoreV1().ConfigMaps("default")
	var acknowledged []string
	stopWriter := watchOutages(s.Context(), func(ctx context.Context) error {
		written, err := configMaps.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "write-"}},
			metav1.CreateOptions{})
		if err == nil {
			acknowledged = append(acknowledged, written.Name)
		}
		return err
	})
	return func() time.Duration {
		s.Helper()
		outage := stopWriter()
		s.Logf("%d writes; the API was away for at most %.1fs", len(acknowledged), outage.Seconds())
		if len(acknowledged) == 0 {
			s.Error("no write was acknowledged")
		}
		stored := s.kubectl("get", "configmaps", "-o", "name") + "\n"
		for _, name := range acknowledged {
			if !strings.Contains(stored, name+"\n") {
				s.Errorf("the write of %s was lost", name)
			}
		}
		return outage
	}
}

// keepShopping calls guardedService from host n. Its stop returns the longest time without an answer.
func (s *testCluster) keepShopping(n int) (stop func() time.Duration) {
	shop := "http://" + s.kubectl("get", "service", "shop", "-o", "jsonpath={.spec.clusterIP}")
	transport := &http.Transport{DialContext: s.through(n), DisableKeepAlives: true}
	return watchOutages(s.Context(), func(ctx context.Context) error {
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, shop, nil)
		response, err := transport.RoundTrip(request)
		if err != nil {
			return err
		}
		return response.Body.Close()
	})
}

func TestUpgradeUnderLoad(t *testing.T) {
	s := newClusterAt(t, parts.V133, 3, 2)
	s.apply()
	s.login()
	s.create(guardedService)
	s.kubectl("rollout", "status", "deployment/shop", "--timeout", "3m")

	stopWriter := s.keepWriting(4)
	stopCustomer := s.keepShopping(1)

	s.Spec.Version, s.bundle = parts.V134, lab.Bundle(t, parts.V134)
	s.apply()
	api, service := stopWriter(), stopCustomer()
	t.Logf("the Service was away for at most %.1fs", service.Seconds())
	if max(api, service) > 5*time.Second {
		t.Error("that is more than 5s")
	}
	s.checkUpgraded("h1", "h2", "h3", "h4", "h5")
	s.contains(s.on(1, "ls /var/lib/pando/snapshots"), "before-"+parts.V134+".db")

	s.Spec.Version, s.bundle = parts.V133, ""
	s.refused("apply", "cannot be downgraded")

	t.Log("a flag that does not exist is tried on one control plane only")
	s.Spec.Version = parts.V134
	before := s.processes(2) + s.processes(3)
	s.Spec.Kubeadm.ClusterConfiguration = s.merged(nil, "apiServer: {extraArgs: [{name: no-such-flag, value: x}]}")
	s.refused("apply", "update-control-plane h1", "unknown flag: --no-such-flag", "h1 was rolled back")
	if after := s.processes(2) + s.processes(3); after != before {
		t.Errorf("the others ran\n%s\nand now run\n%s", before, after)
	}
	s.Spec.Kubeadm.ClusterConfiguration = nil
	s.run(0, "plan")
}

// TestUpgradeKilled kills an upgrade at a random moment of three steps, and has a disruption budget stop it once more.
func TestUpgradeKilled(t *testing.T) {
	s := newClusterAt(t, parts.V133, 3, 2)
	s.Spec.Upgrade.MaxUnavailable = 2
	s.run(0, "apply")
	s.login()
	s.create(guardedService + "---" + strings.Replace(guardedPod, "nodeName: h2", "nodeName: h5", 1))
	s.kubectl("wait", "pod/guarded", "--for", "condition=Ready", "--timeout", "2m")
	s.kubectl("cordon", "h3")

	s.Spec.Version, s.bundle = parts.V134, lab.Bundle(t, parts.V134)
	s.contains(s.run(1, "plan").stdout, "disruption budget default/guard allows no eviction")
	for _, line := range []string{
		fmt.Sprintf("h%d: stage ...", 1+rand.N(5)), fmt.Sprintf("h%d: update-control-plane ...",
			1+rand.N(3)), fmt.Sprintf("h%d: update-node ...", 1+rand.N(3)),
	} {
		delay := rand.N(6 * time.Second)
		t.Logf("kill %s after %q", delay, line)
		s.killWhen("apply", line, 1, fmt.Sprintf("sleep %.2f", delay.Seconds()))
	}
	s.contains(s.run(1, "apply", "--yes", "--timeout", "45s").stderr, "update-node h5",
		"default/guarded (blocked by PodDisruptionBudget guard)")

	s.kubectl("delete", "pdb", "guard")
	resumed := s.run(0, "apply", "--yes").stderr
	for _, finished := range []string{"stage", "update-control-plane", "h1: update-node", "h2: update-node",
		"h3: update-node"} {
		if strings.Contains(resumed, finished) {
			t.Errorf("the last run went over %q again", finished)
		}
	}
	if cordoned := s.kubectl("get", "nodes", "--field-selector", "spec.unschedulable=true",
		"-o", "name"); cordoned != "node/h3" {
		t.Errorf("%q are cordoned, want only h3, which was before", cordoned)
	}
	s.kubectl("uncordon", "h3")
	s.checkUpgraded("h1", "h2", "h3", "h4", "h5")
	s.checkTraffic("h4", "h5")
}
