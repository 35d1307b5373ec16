//go:build e2e

package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
)

// TestOperator takes a cluster through its life by editing only its resource.
func TestOperator(t *testing.T) {
	h := newHub(newCluster(t, 1, 1))
	h.Spec.Kubeadm.ClusterConfiguration = h.merged(h.Spec.Kubeadm.ClusterConfiguration,
		`controllerManager: {extraArgs: [{name: node-monitor-grace-period, value: 15s}]}`)
	h.Spec.Kubeadm.KubeletConfiguration = h.merged(h.Spec.Kubeadm.KubeletConfiguration, `nodeLeaseDurationSeconds: 8`)
	h.Spec.DeletionPolicy = v1alpha1.ClusterReset
	killFirst := h.operator(1)

	h.build()
	h.operator(2)
	h.scaleUp(killFirst)
	h.healServices()
	h.holdBack()
	h.replaceWorker()

	h.must(h.client.Delete(h.Context(), &h.seen))
	h.eventually("the resource to go", func() error {
		if err := h.read(); !apierrors.IsNotFound(err) {
			return errors.Join(errors.New("it is there"), err)
		}
		return nil
	})
	for _, n := range []int{1, 2, 4} {
		h.checkBare(n)
	}
}

func (h *hub) build() {
	h.declare()
	h.await("WaitingForSecret", "lab-ssh")
	h.createLogin("lab-ssh")
	h.await("Applying", "currentSteps: - action: init host: h1")
	h.contains(h.run(1, "apply").stderr, "another run holds the lock", "pando operator", "Cluster default/lab")
	h.await("Ready", "readyHosts: 2/2", "internalAddress: 10.77.0.12", "version: "+h.Spec.Version,
		"certificatesExpire: ")
	h.loginBy("lab-kubeconfig")
	h.checkNodes("h1", "h2")
	h.Log("\n" + h.server.Kubectl(h.T, "get", "pcl", "-o", "wide"))

	// The command takes the resource as the hub prints it, and finds nothing to do.
	exported := filepath.Join(h.dir, "exported.yaml")
	h.must(os.WriteFile(exported, []byte(h.server.Kubectl(h.T, "get", "pcl", "lab", "-o", "yaml")), 0o600))
	h.contains(h.run(0, "apply", "-f", exported).stdout, "Nothing to do")

	h.awaitPasses(1, 1)
	h.await("Ready")
	before, goroutines := h.footprint(1)+h.footprint(2)+h.seen.ResourceVersion, h.metric(1, "go_goroutines")
	h.awaitPasses(1, 5)
	h.must(h.read())
	if after := h.footprint(1) + h.footprint(2) + h.seen.ResourceVersion; after != before {
		h.Errorf("at rest, the hosts and the resource changed from\n%s\nto\n%s", before, after)
	}
	h.eventually("the passes' goroutines to end", func() error {
		if h.metric(1, "go_goroutines") > goroutines {
			return errors.New("there are more than before")
		}
		return nil
	})
}

// scaleUp kills the leader in the middle of a join, and leaves the rest to the other replica.
func (h *hub) scaleUp(killLeader func()) {
	h.add(3, v1alpha1.RoleWorker)
	h.add(4, v1alpha1.RoleWorker)
	h.host(4).State = v1alpha1.StateSpare
	h.host(3).SSH = v1alpha1.SSH{User: "ops", SecretRef: &v1alpha1.SecretRef{Name: "new-hosts"}}
	h.host(4).SSH = h.host(3).SSH
	h.declare()
	h.await("WaitingForSecret", "new-hosts")
	h.createLogin("new-hosts")
	h.await("Applying", "install h3")
	for deadline := time.Now().Add(4 * time.Minute); !strings.Contains(h.on(3, "cat /var/lib/pando/mark.json || true"),
		`"join`); {
		if time.Now().After(deadline) {
			h.Fatal("h3 did not start to join")
		}
		time.Sleep(50 * time.Millisecond)
	}
	killLeader()
	h.must(h.read())
	if h.seen.Status.AppliedGeneration == h.seen.Generation {
		h.Fatal("the scale-up was over before the kill")
	}
	h.await("Ready", "readyHosts: 3/3", "name: h4 state: Spare")
	h.checkNodes("h1", "h2", "h3")
	h.checkTraffic("h2", "h3")
	h.checkBare(4)
}

func (h *hub) healed() (actions string) {
	for _, action := range h.seen.Status.Healing.Actions {
		actions += action.Action + " " + action.Host + "; "
	}
	return actions
}

func (h *hub) checkHealed(want string) {
	h.Helper()
	if got := h.healed(); got != want {
		h.Errorf("healing did %q, want %q", got, want)
	}
}

func (h *hub) healServices() {
	h.on(2, "systemctl stop kubelet")
	h.await("Unhealthy", "not running: kubelet", "spec.healing.enabled")
	h.awaitPasses(2, 2)
	if state := h.on(2, "systemctl is-active kubelet || true"); state != "inactive" {
		h.Errorf("without healing, the kubelet became %s", state)
	}
	h.Spec.Healing = v1alpha1.Healing{Enabled: true, After: &metav1.Duration{Duration: 12 * time.Second}}
	h.declare() // a new spec is applied in full
	h.await("Ready")
	h.checkHealed("")

	const container = "pgrep -f 'busybox httpd' | head -n 1"
	pod := h.on(2, container)
	h.on(2, "systemctl stop kubelet")
	h.await("Healing", "not running: kubelet")
	h.await("Ready")
	h.checkHealed("restart h2; ")
	if now := h.on(2, container); now != pod {
		h.Errorf("the pod's process was %s, and is %s", pod, now)
	}

	// No restart helps a kubelet that has lost its configuration.
	h.on(2, "rm /var/lib/kubelet/config.yaml; systemctl stop kubelet")
	h.await("Healing")
	h.await("Ready", "action: configure")
	h.checkHealed("restart h2; restart h2; configure h2; ")
}

// holdBack cuts most hosts off for longer than healing would wait.
func (h *hub) holdBack() {
	before := h.healed()
	h.must(errors.Join(h.lab.Host(2).CutOff(), h.lab.Host(3).CutOff()))
	h.await("Unhealthy", "2 of 3 nodes are down together (h2, h3)")
	h.kubectl("wait", "node/h2", "node/h3", "--for=condition=Ready=Unknown", "--timeout=25s")
	for began := time.Now(); time.Since(began) < h.Spec.Healing.After.Duration; {
		h.awaitPasses(2, 1)
	}
	h.awaitPasses(2, 1)
	h.await("Unhealthy", "likely the network")
	if taints := h.kubectl("get", "nodes", "-o", "jsonpath={..taints}"); strings.Contains(taints,
		cluster.UnhealthyTaint) {
		h.Errorf("the Nodes have the taints %s", taints)
	}
	h.checkBare(4)
	h.checkHealed(before)
	// A kubelet takes its time to find the API again, and would rightly be restarted for that.
	h.Spec.Paused = true
	h.declare()
	h.await("Paused")
	h.must(errors.Join(h.lab.Host(2).Reconnect(), h.lab.Host(3).Reconnect()))
	h.Spec.Paused = false
	h.declare()
	h.await("Ready")
}

func (h *hub) replaceWorker() {
	before := h.healed()
	h.must(h.lab.Host(3).Stop())
	h.await("Unhealthy", "spare h4 takes its place", "name: h4 state: Ready", "name: h3 state: Unreachable")
	h.checkHealed(before + "enlist-spare h3; ")
	h.contains(h.kubectl("get", "node", "h3", "-o", "jsonpath={.spec.taints}"), cluster.UnhealthyTaint)
	h.kubectl("get", "pod", "web-h3") // it may still be running
	h.checkTraffic("h2", "h4")

	h.host(3).State = v1alpha1.StateAbsent
	h.declare()
	h.await("Ready", "readyHosts: 3/3", "name: h3 state: Absent")
	h.checkNodes("h1", "h2", "h4")
}
