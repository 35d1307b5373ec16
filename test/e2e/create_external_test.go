//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/test/lab/parts"
)

// TestExternalEtcdAndOwnNetwork leaves to others what Pando can do without: etcd runs on
// a host of its own, and the pod network is an addon that sets up each node from a DaemonSet.
func TestExternalEtcdAndOwnNetwork(t *testing.T) {
	s := newCluster(t, 2, 0)
	s.useEtcdOn(3)
	s.Spec.Network.Plugin = v1alpha1.NetworkNone
	s.Spec.Addons = []v1alpha1.ClusterAddon{
		{Name: "network", Manifests: strings.ReplaceAll(ownNetwork, "IMAGE", parts.PauseImage(s.Spec.Version))},
	}
	s.apply()
	s.login()
	s.checkNodes("h1", "h2")
	s.checkTraffic("h1", "h2")
	if own := s.on(1, "ls /etc/cni/net.d /etc/kubernetes/manifests"); strings.Contains(own, "etcd") ||
		strings.Contains(own, "pando") {
		t.Errorf("h1 has an etcd or a network of Pando's:\n%s", own)
	}

	s.kubectl("-n", "kube-system", "delete", "daemonset", "network")
	if steps := stepNames(s.apply()); len(steps) != 1 || steps[0] != "apply-addon network" {
		t.Errorf("a deleted addon took %q", steps)
	}

	s.run(0, "delete", "--yes")
	s.checkBare(1)
	s.on(3, "systemctl is-active etcd && grep -rq /registry/minions/h1 /var/lib/etcd")
}

// useEtcdOn starts an etcd with client certificates on host n, and points the Cluster at it.
func (s *testCluster) useEtcdOn(n int) {
	h := s.lab.Host(n)
	s.must(h.Start())
	path, err := parts.Etcd(s.Context(), s.Spec.Version)
	s.must(err)
	program, err := os.Open(path)
	s.must(err)
	defer program.Close()
	copying := h.Command(s.Context(), "install", "/dev/stdin", "/usr/local/bin/etcd")
	copying.Stdin = struct{ io.Reader }{program}
	s.must(copying.Run())

	// One certificate is the CA, the server's and the client's.
	cert, key := s.dir+"/etcd.crt", s.dir+"/etcd.key"
	s.must(parts.Run(s.Context(), "openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=etcd",
		"-addext", "subjectAltName=IP:"+h.Address, "-out", cert, "-keyout", key))
	external := &v1alpha1.ExternalEtcd{
		Endpoints: []string{"https://" + h.Address + ":2379"}, CAFile: "/etc/etcd/etcd.crt",
		CertFile: "/etc/etcd/etcd.crt", KeyFile: "/etc/etcd/etcd.key",
	}
	for from, to := range map[string]string{cert: external.CertFile, key: external.KeyFile} {
		content, err := os.ReadFile(from)
		s.must(err)
		s.on(n, fmt.Sprintf("mkdir -p /etc/etcd; echo '%s' >%s", content, to))
		s.Spec.Files = append(s.Spec.Files, v1alpha1.File{Path: to, Content: string(content)})
	}
	s.on(n, fmt.Sprintf(
		`systemd-run --unit etcd --service-type notify /usr/local/bin/etcd --data-dir /var/lib/etcd --client-cert-auth \
		--listen-client-urls %s --advertise-client-urls %[1]s --trusted-ca-file %s --cert-file %[2]s --key-file %s`,
		external.Endpoints[0], external.CertFile, external.KeyFile))
	s.Spec.Etcd.External = external
}

// ownNetwork gives node hN the range 10.244.10N.0/24, and routes to the other's.
const ownNetwork = `
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: network}
spec:
  selector: {matchLabels: {app: network}}
  template:
    metadata: {labels: {app: network}}
    spec:
      hostNetwork: true
      tolerations: [{operator: Exists}]
      terminationGracePeriodSeconds: 0
      volumes: [{name: config, hostPath: {path: /etc/cni/net.d, type: DirectoryOrCreate}}]
      containers:
      - name: network
        image: IMAGE
        securityContext: {capabilities: {add: [NET_ADMIN]}}
        volumeMounts: [{name: config, mountPath: /config}]
        command:
        - /bin/sh
        - -ec
        - |
          name=$(hostname); own=${name#h}; other=$((3 - own))
          busybox ip route replace 10.244.10$other.0/24 via 10.77.0.1$other
          echo '{"cniVersion": "1.0.0", "name": "own", "plugins": [{"type": "bridge", "bridge": "cni0", "isDefaultGateway": true,
            "ipam": {"type": "host-local", "ranges": [[{"subnet": "10.244.10'$own'.0/24"}]]}}]}' >/config/10-own.conflist
          exec /pause
`
