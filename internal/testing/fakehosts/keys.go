package fakehosts

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"slices"
	"time"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
)

func newPair() (ed25519.PrivateKey, []byte, error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, nil, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	return key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), err
}

func newKey() ([]byte, error) {
	_, text, err := newPair()
	return text, err
}

// newCertificate signs itself if there is no parent.
func newCertificate(life time.Duration, parent *tls.Certificate) (certificate, key []byte, err error) {
	private, key, err := newPair()
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{NotBefore: time.Now(), NotAfter: time.Now().Add(life), IsCA: parent == nil,
		BasicConstraintsValid: true}
	parent = cmp.Or(parent, &tls.Certificate{Leaf: template, PrivateKey: private})
	der, err := x509.CreateCertificate(rand.Reader, template, parent.Leaf, private.Public(), parent.PrivateKey)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), key, err
}

func newCA() (certificate, key []byte, err error) { return newCertificate(365*24*time.Hour, nil) }

func (c *connection) Kubeconfig(ctx context.Context, _ string, validity time.Duration) (*clientcmdapi.Config, error) {
	m, err := c.read()
	if err != nil {
		return nil, err
	}
	state, err := c.Observe(ctx)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(c.spec.Hosts, func(h cluster.Host) bool {
		return state.Hosts[h.Name].APIServerReady && h.State != v1alpha1.StateAbsent
	})
	ca, err := tls.X509KeyPair(m.CA, m.CAKey)
	if i < 0 || err != nil {
		return nil, errors.Join(errors.New("no control plane can sign"), err)
	}
	certificate, key, err := newCertificate(cmp.Or(m.KubeconfigLife, validity), &ca)
	name, address := c.spec.Name, c.spec.Hosts[i].Address
	if floating := cluster.WorkingAPIAddress(c.spec, state); floating.IsValid() {
		address = floating.String()
	}
	return &clientcmdapi.Config{
		CurrentContext: name, Contexts: map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		Clusters: map[string]*clientcmdapi.Cluster{
			name: {Server: "https://" + address + ":6443", CertificateAuthorityData: m.CA},
		},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{name: {ClientCertificateData: certificate, ClientKeyData: key}},
	}, err
}
