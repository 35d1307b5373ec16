package host

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/versions"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

func TestNodeIPv6(t *testing.T) {
	r := parseReport(`address 2: eth0    inet 192.0.2.11/24 scope global eth0
address 3: eth1    inet 10.0.0.11/24 scope global eth1
address 4: eth2    inet 10.1.0.11/24 scope global eth2
address6 2: eth0    inet6 2001:db8::1/64 scope global temporary dynamic \       valid_lft 600sec
address6 2: eth0    inet6 2001:db8::2/64 scope global deprecated dynamic \       valid_lft 600sec
address6 2: eth0    inet6 2001:db8::3/64 scope global dynamic mngtmpaddr \       valid_lft 600sec
address6 3: eth1    inet6 fd77::1/64 scope global dynamic \       valid_lft 600sec
address6 3: eth1    inet6 fd77::2/64 scope global \       valid_lft forever
`)
	for _, test := range [][3]string{
		{"192.0.2.11", "", "2001:db8::3"}, {"10.0.0.11", "", "fd77::2"}, {"10.0.0.11", "fd77::1", "fd77::1"},
		{"10.1.0.11", "", "invalid IP"},
	} {
		joinedAs, _ := netip.ParseAddr(test[1])
		if got, _ := r.nodeIPv6(netip.MustParseAddr(test[0]), joinedAs); got.String() != test[2] {
			t.Errorf("%v gives %s", test, got)
		}
	}
}

func TestAddingToTheNetworkOfARecordedHostRestartsNothing(t *testing.T) {
	h := recorded(t, "released-control-plane", 0)
	h.Spec.Network = cluster.Network{
		APIAddress: netip.MustParseAddr("10.77.0.100"), Images: []string{versions.MetalLBSpeakerImage},
	}
	h.wantDrift("lacks [" + versions.MetalLBSpeakerImage + "], stale [" + haproxyFile + "], stopped [], restarts []")
	if err := h.checkNetworkImages(h.observe(), artifacts{}); err == nil {
		t.Error("a bundle without the image is accepted")
	}
}

func TestADualStackBridgeIsReadBack(t *testing.T) {
	subnet, ipv6 := netip.MustParsePrefix("10.244.1.0/24"), netip.MustParsePrefix("fd00:10:244:1::/64")
	state := recorded(t, "released-worker", 1).withFile("cni", cniConfig(subnet, ipv6)).observe().State
	if state.Subnet != subnet || state.Network.IPv6Subnet != ipv6 || state.Routes == "" {
		t.Errorf("got %s, %s and the routes %q", state.Subnet, state.Network.IPv6Subnet, state.Routes)
	}
}

var testApprovals = cluster.Approvals{
	"w1": {netip.MustParseAddr("192.0.2.21")},
	"w2": {netip.MustParseAddr("192.0.2.22"), netip.MustParseAddr("2001:db8::22")},
}

func TestTheApproverIsReadBack(t *testing.T) {
	table, err := approvalsTable(testApprovals)
	if err != nil {
		t.Fatal(err)
	}
	for text, wantDamaged := range map[string]bool{table: false, strings.Replace(table, "??", "*", 1): true, "": true} {
		r := report{"approvals": {base64.StdEncoding.EncodeToString([]byte(text))}, "approver-running": {""}}
		for _, f := range approverFiles() {
			r["approver-file"] = append(r["approver-file"], sha256Hex(f.content)+"  "+f.path)
		}
		got, damaged := r.approver()
		if damaged != wantDamaged || !damaged && fmt.Sprint(got) != fmt.Sprint(testApprovals) {
			t.Errorf("got %v, damaged %t, from:\n%s", got, damaged, text)
		}
	}
}

// servingRequest returns a request as a kubelet makes it, in PEM.
func servingRequest(t *testing.T, node string, names ...string) string {
	t.Helper()
	template := &x509.CertificateRequest{
		Subject: pkix.Name{CommonName: "system:node:" + node, Organization: []string{"system:nodes"}},
	}
	for _, name := range names {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	der, err := x509.CreateCertificateRequest(rand.Reader, template, key)
	if err != nil {
		t.Fatal(err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der}))
}

func TestTheApproverApprovesOnlyAHostsOwnAddresses(t *testing.T) {
	server := sandboxtest.Start(t)
	own := servingRequest(t, "w1", "w1", "192.0.2.21")
	other := servingRequest(t, "w1", "w1", "192.0.2.11")
	for user, requests := range map[string]map[string]string{
		"system:node:w1": {
			"own":           own,
			"own-rotated":   servingRequest(t, "w1", "w1", "192.0.2.21"),
			"other-address": other,
			"more-names":    servingRequest(t, "w1", "w1", "kubernetes", "192.0.2.21"),
			"more-ips":      servingRequest(t, "w1", "w1", "192.0.2.21", "192.0.2.22"),
			"two-blocks":    other + own,
			"second-block":  own + other,
		},
		"system:node:w2": {"own-dual-stack": servingRequest(t, "w2", "w2", "192.0.2.22", "2001:db8::22")},
		"system:node:w3": {"unlisted": servingRequest(t, "w3", "w3", "192.0.2.21")},
		"someone":        {"not-the-node": own},
	} {
		var manifests strings.Builder
		for name, request := range requests {
			fmt.Fprintf(&manifests, `---
{apiVersion: certificates.k8s.io/v1, kind: CertificateSigningRequest, metadata: {name: %s},
 spec: {signerName: kubernetes.io/kubelet-serving, usages: [digital signature, server auth], request: %q}}
`, name, base64.StdEncoding.EncodeToString([]byte(request)))
		}
		args := []string{"create", "--validate=false", "-f", "-", "--as", user, "--as-group", "system:masters"}
		if output, err := server.TryKubectl(t, manifests.String(), args...); err != nil {
			t.Fatal(output, err)
		}
	}
	dir := t.TempDir()
	path := filepath.Join(dir, "approvals")
	approve := func(approvals cluster.Approvals, want ...string) {
		t.Helper()
		table, err := approvalsTable(approvals)
		if err != nil || os.WriteFile(path, []byte(table), 0o600) != nil {
			t.Fatal("the table cannot be written: ", err)
		}
		cmd := exec.Command("sh", "-c", asset("units/approver.sh"), "approver", path, dir)
		cmd.Env = []string{"KUBECONFIG=" + server.Kubeconfig, "HOME=" + dir,
			"PATH=" + filepath.Dir(sandboxtest.KubectlPath(t)) + ":" + os.Getenv("PATH")}
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatal(string(output), err)
		}
		approved := strings.Fields(server.Kubectl(t, "get", "csr", "-o",
			"go-template={{range .items}}{{if .status.conditions}}{{.metadata.name}} {{end}}{{end}}"))
		if !slices.Equal(approved, want) {
			t.Errorf("it approved %q, want %q", approved, want)
		}
	}
	approve(testApprovals, "own", "own-dual-stack", "own-rotated")
	// What one table refused is judged again by the next.
	approve(cluster.Approvals{"w3": {netip.MustParseAddr("192.0.2.21")}},
		"own", "own-dual-stack", "own-rotated", "unlisted")
}
