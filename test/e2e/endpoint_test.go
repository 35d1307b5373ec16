//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

// forward has host n pass connections to a port on to the API server of another, as a load balancer would.
func (s *testCluster) forward(n int, port int32, to int) {
	s.Helper()
	s.on(n, fmt.Sprintf("systemd-run -q --unit forward-%d --socket-property ListenStream=0.0.0.0:%[1]d "+
		"/lib/systemd/systemd-socket-proxyd %s:6443", port, s.lab.Host(to).Address))
}

// checkEndpoint requires all that reaches the API to name the endpoint, and the nodes to report through it.
func (s *testCluster) checkEndpoint(endpoint string, workers ...int) {
	s.Helper()
	server := "server: https://" + endpoint
	for n := 1; n <= 2; n++ {
		s.contains(s.on(n, "grep server: /etc/kubernetes/admin.conf"), server)
	}
	for _, n := range workers {
		s.contains(s.on(n, "grep server: /etc/kubernetes/kubelet.conf"), server)
		s.checkLeases(time.Now(), s.lab.Host(n).Name)
	}
	s.contains(s.kubectl("get", "configmap", "kube-proxy", "-n", "kube-system", "-o", "jsonpath={.data}"), server)
	s.contains(s.kubectl("get", "configmap", "cluster-info", "-n", "kube-public", "-o", "jsonpath={.data}"), server)
	s.contains(s.kubectl("get", "configmap", "kubeadm-config", "-n", "kube-system", "-o", "jsonpath={.data}"),
		"controlPlaneEndpoint: "+endpoint)
}

// TestEndpointIsAddedChangedAndRemoved restarts no API server and no workload, also when runs are killed.
func TestEndpointIsAddedChangedAndRemoved(t *testing.T) {
	s := newReadyCluster(t, 2, 1)
	s.checkTraffic("h3")
	balancer := s.lab.Host(4)
	s.must(balancer.Start())
	running := func() string {
		return s.on(1, "pgrep -x kube-apiserver") + " " + s.on(2, "pgrep -x kube-apiserver") + " " +
			s.kubectl("get", "pod", "web-h3", "-o", "jsonpath={..containerID}")
	}
	before := running()
	config, err := clientcmd.BuildConfigFromFlags("https://"+s.lab.Host(2).Address+":6443", s.kubeconfig())
	s.must(err)
	config.Dial, config.QPS = s.lab.DialContext, -1
	configMaps := kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps("default")
	s.kubectl("create", "configmap", "written")
	stopWriter := watchOutages(t.Context(), func(ctx context.Context) error {
		_, err := configMaps.Update(ctx, &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: "written"}, Data: map[string]string{"at": time.Now().String()},
		}, metav1.UpdateOptions{})
		return err
	})

	// Nothing listens there yet, so no host may move.
	s.Spec.ControlPlaneEndpoint = &v1alpha1.Endpoint{Host: balancer.Address, Port: 8443}
	s.refused("apply", "does not answer it at "+balancer.Address+":8443", "stays with its present endpoint")
	s.checkEndpoint("127.0.0.1:7443", 3)

	s.forward(4, 8443, 1)
	s.killWhen("apply", "h3: move-endpoint ...", 3, "grep -q :8443 /etc/kubernetes/kubelet.conf")
	s.run(0, "apply", "--yes")
	s.run(0, "plan")
	s.checkEndpoint(balancer.Address+":8443", 3)
	s.on(3, "! pgrep -x haproxy && test ! -e /etc/pando/haproxy && test ! -e /etc/systemd/system/pando-proxy.service")

	// The load balancer is lost, and another takes its place under another address. A worker joins through that.
	s.on(4, "systemctl stop forward-8443.socket forward-8443.service")
	s.forward(4, 9443, 2)
	second := strings.Replace(balancer.Address, "10.77.", "10.78.", 1)
	s.Spec.ControlPlaneEndpoint = &v1alpha1.Endpoint{Host: second, Port: 9443}
	s.add(5, v1alpha1.RoleWorker)
	s.apply()
	s.checkEndpoint(second+":9443", 3, 5)
	if _, err := s.tryKubectl("", "--tls-server-name", balancer.Address, "get", "--raw", "/readyz"); err == nil {
		t.Error("the API server's certificate still has the first endpoint's name")
	}

	s.Spec.ControlPlaneEndpoint, s.Spec.LocalhostAPI = nil, true
	s.killWhen("apply", "h1: certify-endpoint ...", 1, "true")
	s.run(0, "apply", "--yes")
	s.run(0, "plan")
	s.must(balancer.Stop())
	s.checkEndpoint("127.0.0.1:7443", 3, 5)
	for _, n := range []int{1, 5} {
		s.on(n, "curl -fsS --cacert /etc/kubernetes/pki/ca.crt https://localhost:6443/readyz")
	}

	if outage := stopWriter(); outage > 5*time.Second {
		t.Errorf("the API was away for %.1fs", outage.Seconds())
	}
	if now := running(); now != before {
		t.Errorf("the API servers and the workload were %s, and are %s", before, now)
	}
	s.checkNodes("h1", "h2", "h3", "h5")
	s.checkTraffic("h3", "h5")
}
