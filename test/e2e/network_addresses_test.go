//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/test/lab/parts"
)

const (
	floatingAddress = "10.77.0.100"
	serviceAddress  = "10.77.0.200"
)

const balancedPods = `
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: shop}
spec:
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
      - name: web
        image: IMAGE
        command: [/bin/sh, -c, "echo shop >/dev/shm/index.html; exec /bin/busybox httpd -f -p 8080 -h /dev/shm"]
---
apiVersion: v1
kind: Service
metadata: {name: shop}
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local
  selector: {app: shop}
  ports: [{port: 80, targetPort: 8080}]
`

func TestFloatingAddressesOutliveEachControlPlane(t *testing.T) {
	s := newCluster(t, 3, 0)
	s.apply()
	before := s.on(1, "pgrep -x 'kube-apiserver|kubelet|etcd'")

	s.Spec.Network.APIAddress = floatingAddress
	s.Spec.Network.LoadBalancer = &v1alpha1.LoadBalancer{Addresses: []string{serviceAddress + "-10.77.0.210"}}
	s.refused("apply", "the bundle does not have this source", "pando bundle build -f")
	s.useNetworkBundle()
	s.apply()
	if after := s.on(1, "pgrep -x 'kube-apiserver|kubelet|etcd'"); after != before {
		t.Errorf("adding the addresses restarted something: %q became %q", before, after)
	}
	s.login()
	s.contains(s.kubectl("config", "view", "--minify"), "https://"+floatingAddress+":6443")
	s.create(balancedPods)
	s.awaitAddresses("at first")

	// The address stays with a host whose API server is down, and leads to the others.
	holder := s.holderOf(floatingAddress)
	const manifest = "/etc/kubernetes/manifests/kube-apiserver.yaml"
	s.on(holder, "mv "+manifest+" /root/")
	s.untilOn(holder, 2*time.Minute, "! pgrep -x kube-apiserver >/dev/null")
	s.awaitAddresses("without the holder's API server")
	if now := s.holderOf(floatingAddress); now != holder {
		t.Errorf("the address went from h%d to h%d", holder, now)
	}
	s.on(holder, "mv /root/kube-apiserver.yaml "+manifest)

	for n := 1; n <= 3; n++ {
		s.awaitWholeCluster()
		name := s.lab.Host(n).Name
		t.Logf("h%d holds the API's address, and h%d the Service's",
			s.holderOf(floatingAddress), s.holderOf(serviceAddress))
		s.must(s.lab.Host(n).Stop())
		if took := s.awaitAddresses("without " + name); took > 15*time.Second {
			t.Errorf("the addresses were away for %s after %s lost power", took, name)
		}
		// Kubernetes takes 50 s to notice a dead node, and the addresses must not wait for that.
		s.contains(s.kubectl("get", "node", name, "-o", `jsonpath={.status.conditions[?(@.type=="Ready")].status}`),
			"True")
		s.create(fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: without-%s}", name))
		booted := time.Now()
		s.must(s.lab.Host(n).Start())
		s.eventually("the speaker on "+name+" runs again", func() error {
			_, err := s.lab.Host(n).Run("pgrep -x speaker")
			return err
		})
		s.checkLeases(booted, name)
	}
	s.awaitWholeCluster()
	s.awaitAddresses("at last")
}

// awaitAddresses waits for the kubeconfig and the LoadBalancer Service to work, and returns how long that took.
func (s *testCluster) awaitAddresses(when string) time.Duration {
	s.Helper()
	began := time.Now()
	s.eventually("the API answers "+when, func() error {
		_, err := s.tryKubectl("", "get", "--raw", "/api/v1/namespaces/default", "--request-timeout", "1s")
		return err
	})
	api := time.Since(began)
	client := http.Client{
		Timeout: time.Second, Transport: &http.Transport{DialContext: s.lab.DialContext, DisableKeepAlives: true},
	}
	s.eventually("the Service answers "+when, func() error {
		response, err := client.Get("http://" + serviceAddress)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		answer, err := io.ReadAll(response.Body)
		if err == nil && string(answer) != "shop\n" {
			err = fmt.Errorf("the answer is %q", answer)
		}
		return err
	})
	s.Logf("%s, the API answers after %.1fs, and the Service by %.1fs",
		when, api.Seconds(), time.Since(began).Seconds())
	return time.Since(began)
}

// holderOf returns the number of the host that the lab's own ARP table has for an address.
func (s *testCluster) holderOf(address string) int {
	s.Helper()
	entry, err := parts.Output(s.lab.Command(s.Context(), "ip", "neighbour", "show", address, "dev", "br0"))
	s.must(err)
	var cable, n int
	_, mac, _ := strings.Cut(entry, "lladdr 02:77:00:00:")
	if _, err := fmt.Sscanf(mac, "%d:%d", &cable, &n); err != nil {
		s.Fatalf("%s has the neighbour entry %q", address, entry)
	}
	return n
}

func (s *testCluster) awaitWholeCluster() {
	s.Helper()
	s.eventually("the cluster is whole", func() error {
		if status := s.status(); !status.Ready {
			return fmt.Errorf("its status is %+v", status)
		}
		return nil
	})
	s.run(0, "apply")
	s.awaitAddresses("with all hosts up")
}
