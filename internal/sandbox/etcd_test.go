package sandbox

import (
	"crypto/tls"
	"crypto/x509"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEtcdAdmitsOnlyTheAPIServersCertificate(t *testing.T) {
	f := folder(t.TempDir())
	if err := f.prepare(); err != nil {
		t.Fatal(err)
	}
	creds, err := certStore(f.pki("")).issueCredentials()
	if err != nil {
		t.Fatal(err)
	}
	s, err := startEtcd(t.Context(), f, creds.etcd, true)
	if err != nil {
		t.Fatal(err)
	}
	defer s.stop()
	if len(s.embedded.Peers)+len(s.embedded.Clients) > 0 || !strings.HasPrefix(s.url, "https://127.0.0.1:") {
		t.Errorf("etcd listens on %s, %v and %v", s.url, s.embedded.Peers, s.embedded.Clients)
	}

	ca, _ := os.ReadFile(f.pki(etcdCA + ".crt"))
	apiServer, _ := os.ReadFile(f.pki(etcdClientPair))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	for name, pair := range map[string][]byte{
		"the API server": apiServer, "the cluster's administrator": creds.admin.joined(), "nobody": nil,
	} {
		cert, _ := tls.X509KeyPair(pair, pair)
		conn, err := tls.Dial("tcp", strings.TrimPrefix(s.url, "https://"), &tls.Config{
			RootCAs: roots, NextProtos: []string{"h2"},
			GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &cert, nil },
		})
		if err == nil {
			_, err = conn.Read(make([]byte, 1)) // the server's greeting, or its refusal
			conn.Close()
		}
		if (err == nil) != (name == "the API server") {
			t.Errorf("%s: %v", name, err)
		}
	}

	entries, _ := filepath.Glob(f.path("*"))
	for _, path := range entries {
		if info, err := os.Stat(path); err != nil || info.Mode()&fs.FileMode(0o077) != 0 {
			t.Errorf("%s is open to other users: %v", path, err)
		}
	}
}
