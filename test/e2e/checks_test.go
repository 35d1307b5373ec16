//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pando-k8s/pando/test/lab/parts"
)

// authorities is a script that identifies a control plane's CAs and its service account key.
const authorities = "cd /etc/kubernetes/pki; sha256sum ca.* front-proxy-ca.* etcd/ca.* sa.*"

// login has Pando issue the kubeconfig that kubectl then uses.
func (s *testCluster) login() {
	s.Helper()
	s.must(os.WriteFile(s.kubeconfig(), []byte(s.run(0, "kubeconfig").stdout), 0o600))
}

func (s *testCluster) kubeconfig() string { return filepath.Join(s.dir, "kubeconfig") }

func (s *testCluster) tryKubectl(stdin string, args ...string) (string, error) {
	args = append([]string{"--kubeconfig", s.kubeconfig(), "--cache-dir", filepath.Join(s.dir, "kubectl"),
		"--request-timeout", "30s"}, args...)
	cmd := s.lab.Command(s.Context(), s.kubectlPath, args...)
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s%s", strings.Join(args[6:], " "), err, output, &stderr)
	}
	return strings.TrimSpace(string(output)), err
}

func (s *testCluster) kubectl(args ...string) string {
	s.Helper()
	output, err := s.tryKubectl("", args...)
	s.must(err)
	return output
}

// pandoOn runs a command against the cluster, which must succeed, and returns its standard output.
func (s *testCluster) pandoOn(args ...string) string {
	s.Helper()
	output, err := s.tryPandoOn(args...)
	s.must(err)
	return output
}

func (s *testCluster) tryPandoOn(args ...string) (string, error) {
	return parts.Output(s.lab.Command(s.Context(), s.pando,
		append(args, "--kubeconfig", s.kubeconfig(), "--cache-dir", s.TempDir())...))
}

// create applies manifests, in which IMAGE stands for an image with /bin/busybox that every node has.
func (s *testCluster) create(manifests string) {
	s.Helper()
	manifests = strings.ReplaceAll(manifests, "IMAGE", parts.PauseImage(s.Spec.Version))
	s.eventually("create objects", func() error {
		_, err := s.tryKubectl(manifests, "apply", "--server-side", "-f", "-")
		return err
	})
}

// checkNodes requires the cluster to have just these Nodes, and all of them Ready now.
func (s *testCluster) checkNodes(want ...string) {
	s.Helper()
	got := s.kubectl("get", "nodes",
		"-o", `jsonpath={range .items[*]}{.metadata.name}={.status.conditions[?(@.type=="Ready")].status}{.spec.unschedulable} {end}`)
	if got != strings.Join(want, "=True ")+"=True" {
		s.Errorf("the Nodes are %s, want %q Ready and schedulable", got, want)
	}
}

// checkMembers requires etcd to have just these members, as host n's own etcd tells it.
func (s *testCluster) checkMembers(n int, want ...string) {
	s.Helper()
	list := s.on(n,
		`cd /etc/kubernetes/pki/etcd && curl -sS --cacert ca.crt --cert healthcheck-client.crt --key healthcheck-client.key \
		-d '{}' https://127.0.0.1:2379/v3/cluster/member/list`)
	if strings.Count(list, "peerURLs") != len(want) || strings.Contains(list, "isLearner") ||
		slices.ContainsFunc(want, func(name string) bool { return !strings.Contains(list, `"name":"`+name+`"`) }) {
		s.Errorf("etcd's members are %s, want %q", list, want)
	}
}

// webPod serves its node's name, behind a Service of its own.
const webPod = `
---
apiVersion: v1
kind: Pod
metadata: {name: web-NODE, labels: {web: NODE}}
spec:
  nodeName: NODE
  terminationGracePeriodSeconds: 0
  containers:
  - name: web
    image: IMAGE
    command: [/bin/busybox, sh, -c, "echo NODE > /dev/shm/index.html; exec /bin/busybox httpd -f -p 8080 -h /dev/shm"]
---
apiVersion: v1
kind: Service
metadata: {name: web-NODE}
spec: {selector: {web: NODE}, ports: [{port: 80, targetPort: 8080}]}
`

// checkTraffic requires a pod on each node to reach a pod on the next, by the name of its Service.
func (s *testCluster) checkTraffic(nodes ...string) {
	s.Helper()
	var manifests string
	for _, node := range nodes {
		manifests += strings.ReplaceAll(webPod, "NODE", node)
	}
	s.create(manifests)
	began := time.Now()
	for i, from := range nodes {
		to := nodes[(i+1)%len(nodes)]
		s.eventually("traffic from "+from+" to "+to, func() error {
			answer, err := s.tryKubectl("", "exec", "web-"+from, "--", "/bin/busybox", "timeout", "3", "/bin/busybox",
				"wget", "-qO-", "http://web-"+to+".default")
			if err == nil && answer != to {
				err = fmt.Errorf("the answer is %q", answer)
			}
			return err
		})
	}
	s.Logf("traffic flows after %.1fs", time.Since(began).Seconds())
}

// processes lists the long-lived processes of host n with their IDs, which a restart changes.
func (s *testCluster) processes(n int) string {
	s.Helper()
	// A child has its parent's name until it becomes nft or the like. HAProxy's is its worker.
	return s.on(n,
		`ps -o comm=,pid=,ppid= -C containerd,kubelet,haproxy,etcd,kube-apiserver,kube-controller-manager,kube-scheduler,kube-proxy |
		awk '{name[$2] = $1; parent[$2] = $3} END {for (p in parent) if (!(parent[p] in parent) || name[p] == "haproxy") print name[p], p}' | sort`)
}

// footprint describes all that Pando manages on host n, down to when each file was written.
func (s *testCluster) footprint(n int) string {
	s.Helper()
	return s.on(n,
		`find /etc /opt /usr/local /var/lib/pando -type f -printf '%p %T@ %i\n' 2>/dev/null | sort | sha256sum`) +
		"\n" + s.processes(n)
}

// checkBare requires host n to have nothing of a cluster left.
func (s *testCluster) checkBare(n int) {
	s.Helper()
	left := s.processes(n) + s.on(n,
		`set +e; ls -d /etc/kubernetes /etc/pando /etc/containerd /etc/cni /var/lib/pando /var/lib/etcd /var/lib/containerd \
		/usr/local/bin/* /opt/cni /opt/pando /etc/systemd/system/*/kubelet* 2>/dev/null
		pgrep -l 'shim|pause|coredns|busybox'; ip -o link | grep 'cni0\|veth'; ip route show proto 80; nft list tables | grep 'pando\|kube'; true`)
	if left != "" {
		s.Errorf("h%d still has:\n%s", n, left)
	}
}
