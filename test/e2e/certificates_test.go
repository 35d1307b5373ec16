//go:build e2e

package e2e

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"
)

// servedUntil returns the expiry of the certificate that host n serves on a port.
func (s *testCluster) servedUntil(n int, port string) time.Time {
	s.Helper()
	conn, err := s.lab.DialContext(s.Context(), "tcp", net.JoinHostPort(s.lab.Host(n).Address, port))
	s.must(err)
	defer conn.Close()
	client := tls.Client(conn, &tls.Config{InsecureSkipVerify: true})
	s.must(client.HandshakeContext(s.Context()))
	return client.ConnectionState().PeerCertificates[0].NotAfter
}

// TestCertificates renews certificates under a working API, and then lets them all expire.
func TestCertificates(t *testing.T) {
	s := newReadyCluster(t, 3, 2)
	cas, etcd := s.on(1, authorities), s.on(1, "pgrep -x etcd")
	s.contains(s.run(0, "status").stdout, "EXPIRES", "apiserver-kubelet-client", "scheduler.conf",
		"etcd/peer", "kubelet")

	began := time.Now().Add(-time.Second)
	api := s.clientOn(4).Discovery().RESTClient()
	stop := watchOutages(t.Context(), func(ctx context.Context) error {
		return api.Get().AbsPath("/readyz").Do(ctx).Error()
	})
	s.run(0, "renew-certs")
	outage := stop()
	if t.Logf("the longest time without an answer was %s", outage); outage > 5*time.Second {
		t.Error("the API was away")
	}
	for n := 1; n <= 3; n++ {
		for _, port := range []string{"6443", "2379", "2380"} {
			if until := s.servedUntil(n, port); until.Before(began.Add(365 * 24 * time.Hour)) {
				t.Errorf("h%d serves an old certificate on port %s, valid until %s", n, port, until)
			}
		}
	}
	if s.on(1, "pgrep -x etcd") != etcd {
		t.Error("etcd was restarted")
	}
	s.run(0, "plan")

	s.expireEverything()
	s.eventually("the cluster stops working", func() error {
		if plan := s.start(s.command("plan")).wait().stdout; strings.Count(plan, " expired at ") != 5+3 {
			time.Sleep(2 * time.Second)
			return fmt.Errorf("the plan is %s", plan)
		}
		return nil
	})
	if _, err := s.tryKubectl("", "get", "nodes"); err == nil {
		t.Fatal("the API still answers")
	}
	s.run(0, "renew-certs")
	s.checkLeases(time.Now(), "h1", "h2", "h3", "h4", "h5")
	s.checkNodes("h1", "h2", "h3", "h4", "h5")
	s.checkTraffic("h4", "h5")
	if s.on(1, authorities) != cas {
		t.Error("a CA was replaced")
	}
	s.run(0, "plan")
}

// expireEverything gives every component and kubelet a certificate that has just expired,
// and boots all hosts with those.
func (s *testCluster) expireEverything() {
	config := `printf 'apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: ` +
		s.Spec.Version + `\ncertificateValidityPeriod: 1s\n' >/tmp/short.yaml; `
	for n := 1; n <= len(s.Spec.Hosts); n++ {
		pair := s.on(1,
			config+`kubeadm kubeconfig user --config /tmp/short.yaml --validity-period 1s --org system:nodes --client-name system:node:`+
				s.lab.Host(n).Name+
				` | sed -n 's/.*client-.*-data: //p' | while read -r line; do echo "$line" | base64 -d; done`)
		s.on(n, "systemctl stop kubelet; echo '"+pair+"' >/var/lib/kubelet/pki/kubelet-client-current.pem")
	}
	for n := len(s.Spec.Hosts); n >= 1; n-- {
		s.on(n, config+"[ ! -f /etc/kubernetes/admin.conf ] || kubeadm certs renew all --config /tmp/short.yaml")
		s.must(s.lab.Host(n).Stop())
	}
	for n := 1; n <= len(s.Spec.Hosts); n++ {
		s.must(s.lab.Host(n).Start())
	}
}
