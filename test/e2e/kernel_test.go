//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"testing"
	"time"

	"github.com/pando-k8s/pando/test/lab"
)

// TestOwnKernelWithAppArmor runs the default spec as a sudo user, on cgroup v2 with systemd-resolved and no iptables.
func TestOwnKernelWithAppArmor(t *testing.T) {
	s := createOnOwnKernel(t, lab.AppArmor)
	profile := s.kubectl("exec", "web-h1", "--", "/bin/cat", "/proc/1/attr/current")
	s.contains(profile, "cri-containerd.apparmor.d (enforce)")
	s.checkHostPort()
	s.checkPowerCut()
}

// TestOwnKernelWithSELinux does the same under Debian's SELinux policy, which stays enforcing throughout.
func TestOwnKernelWithSELinux(t *testing.T) {
	s := createOnOwnKernel(t, lab.SELinux)
	s.contains(s.on(1, "getenforce"), "Enforcing")
	s.checkPowerCut()
	s.contains(s.on(1, "getenforce"), "Enforcing")
	t.Log("the domains are:\n" + s.on(1, "ps -o label=,comm= -C containerd,kubelet,haproxy,etcd,coredns"))
}

// createOnOwnKernel makes a cluster of one host that is Ready, resolves names and has an empty plan.
func createOnOwnKernel(t *testing.T, kind lab.Kind) *testCluster {
	s := newClusterOn(t, kind, lab.Version(t), 1, 0)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(s.lab.Host(1).Run(`journalctl -o cat --grep 'avc: +denied|apparmor="DENIED"' | tail -n 60`))
		}
	})
	s.Spec.SSH.User = "ops"
	s.apply()
	s.login()
	s.checkNodes("h1")
	s.checkTraffic("h1")
	if status := s.status(); !status.Ready {
		t.Errorf("the status is %+v", status)
	}
	return s
}

// checkPowerCut requires the cluster on h1 to work again after it has lost all unsynced writes, with no help.
func (s *testCluster) checkPowerCut() {
	s.Helper()
	s.kubectl("create", "configmap", "acknowledged")
	s.must(s.lab.Host(1).Stop())
	booted := time.Now()
	s.must(s.lab.Host(1).Start())
	s.awaitBoot(booted)
	s.Logf("the cluster works %.0fs after the power came back", time.Since(booted).Seconds())
	s.kubectl("get", "configmap", "acknowledged")
	s.checkNodes("h1")
	s.checkTraffic("h1")
	s.run(0, "plan")
}

const hostPortPod = `
apiVersion: v1
kind: Pod
metadata: {name: ingress}
spec:
  terminationGracePeriodSeconds: 0
  containers:
  - name: web
    image: IMAGE
    command: [/bin/sh, -c, "echo ingress > /dev/shm/index.html; exec /bin/busybox httpd -f -p 8080 -h /dev/shm"]
    ports: [{containerPort: 8080, hostPort: 8443}]
`

// checkHostPort requires a hostPort on h1 to take the traffic for that node, and none that only passes through it.
func (s *testCluster) checkHostPort() {
	s.Helper()
	s.create(hostPortPod)
	client := http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DialContext: s.lab.DialContext}}
	defer client.CloseIdleConnections()
	s.eventually("the hostPort answers", func() error {
		response, err := client.Get("http://h1:8443")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		answer, err := io.ReadAll(response.Body)
		if err == nil && string(answer) != "ingress\n" {
			err = fmt.Errorf("the answer is %q", answer)
		}
		return err
	})

	const elsewhere = "10.77.0.1:8443"
	listener, err := s.lab.Listen(s.Context(), netip.MustParseAddrPort(elsewhere))
	s.must(err)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "elsewhere")
	})}
	defer server.Close()
	go func() { _ = server.Serve(listener) }()
	var answer string
	s.eventually("a pod reaches that port of another machine", func() (err error) {
		answer, err = s.tryKubectl("", "exec", "web-h1", "--", "/bin/wget", "-qO-", "http://"+elsewhere)
		return err
	})
	if answer != "elsewhere" {
		s.Errorf("a request for %s was answered by %q", elsewhere, answer)
	}
}
