package keys

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"maps"
	"net"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/pando-k8s/pando/internal/cluster"
)

const adminKubeconfig = "/etc/kubernetes/admin.conf"

var (
	phases       = []cluster.Action{cluster.TrustNewKey, cluster.UseNewKey, cluster.DropOldKey}
	caRotation   = cluster.Rotation{Kind: cluster.CARotation, Number: 1}
	controlPlane = Host{cluster.HostRecord{Node: "h1", ControlPlane: true, EtcdDir: "/data"}, time.Now(), time.Hour}
	worker       = Host{cluster.HostRecord{Node: "h2"}, time.Now(), time.Hour}
	p256         = &ecdsa.PublicKey{Curve: elliptic.P256()}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// issued returns a certificate for a name, and its key. Without a CA, it is one itself.
func issued(ca authority, name string) (certificate, key []byte) {
	private, key, _ := newKeyLike(p256)
	template := x509.Certificate{Subject: pkix.Name{CommonName: name}, DNSNames: []string{"server"},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth}}
	if ca.key == nil {
		ca.key, template.IsCA, template.BasicConstraintsValid, template.ExtKeyUsage = private, true, true, nil
	}
	return must(ca.sign(template, private.Public(), controlPlane)), key
}

func kubeconfig(ca, certificate, key []byte) []byte {
	return must(clientcmd.Write(clientcmdapi.Config{
		Clusters:  map[string]*clientcmdapi.Cluster{"c": {Server: "https://server", CertificateAuthorityData: ca}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"u": {ClientCertificateData: certificate, ClientKeyData: key}},
	}))
}

// newHosts returns the files of a control plane and of a worker, laid out as by kubeadm.
func newHosts() (first, second Files) {
	first = Files{}
	for _, group := range signedPairs {
		first[group.ca+".crt"], first[group.ca+".key"] = issued(authority{}, "ca")
		for _, pair := range group.pairs {
			first[pair+".crt"], first[pair+".key"] = issued(first.authority(group.ca), pair)
		}
	}
	second = Files{ClusterCAFile: first[ClusterCAFile]}
	for node, files := range map[string]Files{"h1": first, "h2": second} {
		files[kubeletKubeconfig] = kubeconfig(first[ClusterCAFile], nil, nil)
		files[kubeletClientFile] = joinPEM(issued(first.authority(clusterCA), "system:node:"+node))
		files[kubeletServingFile] = joinPEM(issued(first.authority(clusterCA), "system:node:"+node))
	}
	certificate, key := issued(first.authority(clusterCA), "kubernetes-admin")
	first[adminKubeconfig] = kubeconfig(first[ClusterCAFile], certificate, key)
	return first, second
}

func (f Files) authority(ca string) authority {
	return must(loadAuthority(ca, f[ca+".crt"], f[ca+".key"]))
}

func (f Files) with(changes []Change) Files {
	changed := maps.Clone(f)
	for _, c := range changes {
		changed[c.Path] = c.Content
	}
	return changed
}

// party is one end of a connection: its certificate with its key, and the CAs that it trusts.
type party struct{ pair, cas []byte }

func (f Files) party(pair, ca string) party {
	return party{joinPEM(f[pair+".crt"], f[pair+".key"]), f[ca+".crt"]}
}

// client takes the pair from a kubeconfig, or else from the kubelet's file.
func (f Files) client(path string) party {
	config := must(clientcmd.Load(f[path]))
	user := config.AuthInfos["u"]
	p := party{joinPEM(user.ClientCertificateData, user.ClientKeyData), config.Clusters["c"].CertificateAuthorityData}
	if p.pair == nil {
		p.pair = f[kubeletClientFile]
	}
	return p
}

// connect makes a TLS connection in which each end verifies the other.
func connect(client, server party) error {
	config := func(p party) *tls.Config {
		pair, cas := must(tls.X509KeyPair(p.pair, p.pair)), x509.NewCertPool()
		cas.AppendCertsFromPEM(p.cas)
		return &tls.Config{
			Certificates: []tls.Certificate{pair}, RootCAs: cas, ClientCAs: cas, ServerName: "server",
			ClientAuth: tls.RequireAndVerifyClientCert, SessionTicketsDisabled: true,
		}
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	served := make(chan error)
	go func() {
		conn := must(listener.Accept())
		defer conn.Close()
		served <- tls.Server(conn, config(server)).Handshake()
	}()
	conn, err := tls.Dial("tcp", listener.Addr().String(), config(client))
	if err == nil {
		defer conn.Close()
	}
	return errors.Join(err, <-served)
}

// connectAll makes the connections that two control planes, or one with itself, and a worker need.
func connectAll(a, b, node Files) error {
	const pki = "/etc/kubernetes/pki/"
	apiServer := b.party(apiServerPair, clusterCA)
	return errors.Join(
		connect(a.client(adminKubeconfig), apiServer), connect(a.client(kubeletKubeconfig), apiServer),
		connect(node.client(kubeletKubeconfig), apiServer),
		connect(a.party(pki+"apiserver-kubelet-client", clusterCA),
			party{node[kubeletServingFile], node[ClusterCAFile]}),
		connect(a.party(pki+"etcd/peer", etcdCA), b.party(pki+"etcd/peer", etcdCA)),
		connect(a.party(pki+"apiserver-etcd-client", etcdCA), b.party(pki+"etcd/server", etcdCA)),
		connect(a.party(pki+"front-proxy-client", frontProxyCA), b.party(pki+"front-proxy-client", frontProxyCA)))
}

func TestHostsOnePhaseApartCanConnect(t *testing.T) {
	original, originalNode := newHosts()
	set := must(Decode(must(must(Generate(caRotation, original, controlPlane, true)).Encode()), caRotation))
	behind, nodeBehind := original, originalNode
	for _, phase := range phases {
		ahead := behind.with(must(set.Changes(phase, behind, controlPlane)))
		node := nodeBehind.with(must(set.Changes(phase, nodeBehind, worker)))
		err := errors.Join(connectAll(ahead, behind, node), connectAll(behind, ahead, node),
			connectAll(ahead, ahead, nodeBehind))
		if err != nil {
			t.Errorf("during %s: %v", phase, err)
		}
		if again := must(set.Changes(phase, ahead, controlPlane)); len(again) > 0 {
			t.Errorf("a second %s changes %s", phase, again[0].Path)
		}
		// The controller manager needs a single CA, with its key.
		if _, err := tls.X509KeyPair(ahead[SignerFile], ahead[clusterCA+".key"]); err != nil ||
			bytes.Count(ahead[SignerFile], []byte("BEGIN")) != 1 {
			t.Errorf("after %s the signer is no single CA: %v", phase, err)
		}
		saved := maps.Clone(ahead)
		if err := KeepSigners(saved); err != nil || !bytes.Equal(saved[ClusterCAFile], ahead[SignerFile]) {
			t.Errorf("a backup after %s has another CA: %v", phase, err)
		}
		behind, nodeBehind = ahead, node
	}
	for path, content := range original {
		if bytes.Equal(behind[path], content) {
			t.Errorf("%s has not changed", path)
		}
	}
	apiServer := behind.party(apiServerPair, clusterCA)
	if connect(original.client(adminKubeconfig), apiServer) == nil {
		t.Error("the old administrator is let in")
	}
	if err := connect(party{behind.client(adminKubeconfig).pair, original[ClusterCAFile]}, apiServer); err != nil {
		t.Errorf("a pod that knows only the old CA: %v", err)
	}

	restored := nodeBehind.with(must(Sync(original, nodeBehind, worker)))
	err := connect(restored.client(kubeletKubeconfig), original.party(apiServerPair, clusterCA))
	if err != nil || restored[kubeletServingFile] != nil {
		t.Errorf("after a restore of the old CA: %v, or the kubelet keeps its serving certificate", err)
	}
}

func TestAStepMendsWhatItLeftHalfway(t *testing.T) {
	files, node := newHosts()
	set := must(Generate(caRotation, files, controlPlane, true))
	for _, phase := range phases {
		changes := must(set.Changes(phase, files, controlPlane))
		node = node.with(must(set.Changes(phase, node, worker)))
		for i := range changes {
			// A disk may keep the later changes, and lose the earlier.
			for _, kept := range [][]Change{changes[:i], changes[i:]} {
				torn := files.with(kept)
				mended := torn.with(must(set.Changes(phase, torn, controlPlane)))
				if err := connectAll(mended, mended, node); err != nil {
					t.Errorf("%s, cut at %s: %v", phase, changes[i].Path, err)
				}
			}
		}
		files = files.with(changes)
	}
}

// An administrator's credential that was left on a worker must end with the old CA.
func TestAWorkerGetsOnlyItsOwnCertificates(t *testing.T) {
	files, node := newHosts()
	admin := files.client(adminKubeconfig).pair
	node[adminKubeconfig], node[kubeletClientFile], node[kubeletServingFile] = files[adminKubeconfig], admin, admin
	var paths []string
	for _, c := range must(must(Generate(caRotation, files, controlPlane, true)).Changes(phases[1], node, worker)) {
		paths = append(paths, c.Path)
		if c.Path == kubeletClientFile && firstCertificate(c.Content).Subject.CommonName != "system:node:h2" {
			t.Errorf("its kubelet is %s", firstCertificate(c.Content).Subject)
		}
	}
	if got := strings.Join(paths, " "); got != ClusterCAFile+" "+kubeletKubeconfig+" "+kubeletClientFile {
		t.Errorf("it gets %s", got)
	}
}

func TestWhatCannotBeRotated(t *testing.T) {
	encryption := cluster.Rotation{Kind: cluster.EncryptionKeyRotation}
	for want, c := range map[string]struct {
		rotation cluster.Rotation
		change   func(Files)
	}{
		"pki/ca.key is missing":   {caRotation, func(f Files) { delete(f, clusterCA+".key") }},
		"etcd/ca.key is not the ": {caRotation, func(f Files) { f[etcdCA+".key"] = f[clusterCA+".key"] }},
		"issued by another CA": {caRotation, func(f Files) {
			f[frontProxyCA+".crt"], f[frontProxyCA+".key"] = issued(f.authority(clusterCA), "intermediate")
		}},
		"more than Secrets": {encryption, func(f Files) {
			f[encryptionFile] = []byte("resources: [{resources: [secrets, configmaps]}]")
		}},
		"no EncryptionConfiguration": {encryption, func(f Files) { f[encryptionFile] = []byte("{secret: hunter2") }},
		"sa.pub is missing":          {cluster.Rotation{Kind: cluster.ServiceAccountKeyRotation}, func(Files) {}},
	} {
		files, _ := newHosts()
		c.change(files)
		_, err := Generate(c.rotation, files, controlPlane, true)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	for stored, want := range map[string]string{
		`{"format":2,"cas":1}`: "format 2, which needs a newer Pando", `{"format":1,"kind":"ca"}`: "damaged",
		`{"format":1,"kind":"encryption-key","encryption":{}}`: "another rotation",
	} {
		if _, err := Decode([]byte(stored), caRotation); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", stored, err, want)
		}
	}
}
