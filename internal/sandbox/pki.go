package sandbox

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/util/keyutil"
)

// Files in pki/. A .pem file holds a certificate and its key; a .crt file, the certificate alone.
const (
	clusterCA         = "ca"
	etcdCA            = "etcd-ca"
	frontProxyCA      = "front-proxy-ca"
	apiServerPair     = "apiserver.pem"
	etcdClientPair    = "etcd-client.pem"
	frontProxyPair    = "front-proxy-client.pem"
	serviceAccountKey = "service-account.key"

	frontProxyUser = "front-proxy-client"
)

type keyPair struct{ cert, key []byte } // PEM

func (k keyPair) joined() []byte { return append(append([]byte{}, k.cert...), k.key...) }

type authority struct {
	cert *x509.Certificate
	key  crypto.PrivateKey
}

// certStore is the path of pki/. It issues the sandbox's certificates and keys.
type certStore string

func (s certStore) path(name string) string { return filepath.Join(string(s), name) }

// credentials are those that do not go to a file in pki/ as they are.
type credentials struct {
	caCert      []byte
	admin       keyPair
	controllers keyPair
	etcd        *tls.Config
}

// issueCredentials keeps the authorities and the token key of earlier runs, and reissues everything else.
// etcd has an authority of its own, so that no certificate which the cluster signs gives access to it.
func (s certStore) issueCredentials() (*credentials, error) {
	cluster, err1 := s.authority(clusterCA)
	etcd, err2 := s.authority(etcdCA)
	frontProxy, err3 := s.authority(frontProxyCA)
	_, err4 := s.readOrCreate(serviceAccountKey, keyutil.MakeEllipticPrivateKeyPEM)
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return nil, err
	}

	var errs []error
	issue := func(ca authority, template *x509.Certificate) keyPair {
		pair, err := ca.issue(template)
		errs = append(errs, err)
		return pair
	}
	c := &credentials{
		caCert:      encodeCert(cluster.cert.Raw),
		admin:       issue(cluster, clientCert("pando-admin", "system:masters")),
		controllers: issue(cluster, clientCert("system:kube-controller-manager")),
	}
	for name, pair := range map[string]keyPair{
		apiServerPair:  issue(cluster, serverCert("kube-apiserver")),
		etcdClientPair: issue(etcd, clientCert("kube-apiserver")),
		frontProxyPair: issue(frontProxy, clientCert(frontProxyUser)),
	} {
		errs = append(errs, writeFile(s.path(name), pair.joined()))
	}
	etcdServer := issue(etcd, serverCert("etcd"))
	serving, err := tls.X509KeyPair(etcdServer.cert, etcdServer.key)
	c.etcd = &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{serving},
		ClientAuth:   tls.RequireAndVerifyClientCert,
		ClientCAs:    x509.NewCertPool(),
	}
	c.etcd.ClientCAs.AddCert(etcd.cert)
	return c, errors.Join(append(errs, err)...)
}

// readOrCreate returns the content of a file in pki/, which it creates on first use.
func (s certStore) readOrCreate(name string, create func() ([]byte, error)) ([]byte, error) {
	data, err := os.ReadFile(s.path(name))
	if !errors.Is(err, fs.ErrNotExist) {
		return data, err
	}
	if data, err = create(); err != nil {
		return nil, err
	}
	return data, writeFile(s.path(name), data)
}

func (s certStore) authority(name string) (authority, error) {
	data, err := s.readOrCreate(name+".pem", func() ([]byte, error) {
		pair, err := authority{}.issue(&x509.Certificate{
			Subject:               pkix.Name{CommonName: "pando-sandbox-" + name},
			KeyUsage:              x509.KeyUsageCertSign,
			IsCA:                  true,
			BasicConstraintsValid: true,
		})
		return pair.joined(), err
	})
	if err != nil {
		return authority{}, err
	}
	pair, err := tls.X509KeyPair(data, data)
	if err != nil {
		return authority{}, fmt.Errorf("read %s: %w; remove the file to have a new one made", s.path(name+".pem"), err)
	}
	return authority{cert: pair.Leaf, key: pair.PrivateKey}, writeFile(s.path(name+".crt"), encodeCert(pair.Leaf.Raw))
}

// issue signs template for a new key. The zero authority makes a self-signed certificate.
func (a authority) issue(template *x509.Certificate) (keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return keyPair{}, err
	}
	if a.cert == nil {
		a = authority{cert: template, key: key}
	}
	template.NotBefore = time.Now().Add(-time.Hour)
	template.NotAfter = time.Now().AddDate(10, 0, 0)
	template.KeyUsage |= x509.KeyUsageDigitalSignature
	der, err := x509.CreateCertificate(rand.Reader, template, a.cert, key.Public(), a.key)
	if err != nil {
		return keyPair{}, fmt.Errorf("issue a certificate for %s: %w", template.Subject.CommonName, err)
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	return keyPair{cert: encodeCert(der), key: keyPEM}, err
}

func clientCert(user string, groups ...string) *x509.Certificate {
	return &x509.Certificate{
		Subject:     pkix.Name{CommonName: user, Organization: groups},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
}

func serverCert(name string) *x509.Certificate {
	return &x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.ParseIP(loopback)},
	}
}

func encodeCert(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}
