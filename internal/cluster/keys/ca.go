package keys

import (
	"crypto"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"maps"
	"slices"
	"time"

	certutil "k8s.io/client-go/util/cert"

	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
)

// The CAs, by the path of their files without the extension.
const (
	clusterCA    = kubeadm.PKIDir + "/ca"
	frontProxyCA = kubeadm.PKIDir + "/front-proxy-ca"
	etcdCA       = kubeadm.PKIDir + "/etcd/ca"
)

const (
	// ClusterCAFile and FrontProxyCAFile hold the CAs that a control plane trusts. The first in each is its signer.
	ClusterCAFile    = clusterCA + ".crt"
	FrontProxyCAFile = frontProxyCA + ".crt"
	// SignerFile holds only the first CA of ClusterCAFile during a rotation. The controller manager signs with it,
	// because it does not start with a file of several.
	SignerFile = clusterCA + "-signer.crt"
)

// backdating lets a host whose clock is behind accept a new certificate.
const backdating = time.Hour

// caChange is a new CA, and those that it replaces. All are in PEM.
type caChange struct {
	Old         []byte `json:"old"`
	Certificate []byte `json:"certificate"`
	Key         []byte `json:"key"`
	// Link is the new CA's certificate as signed by the old one. A server that presents it after its own
	// is accepted by clients that know only the old CA. It gives the old CA's certificates no access.
	Link []byte `json:"link"`
}

// authority signs certificates.
type authority struct {
	certificate *x509.Certificate
	key         crypto.Signer
}

// loadAuthority takes the first CA of a bundle, which is the one that kubeadm signs with too.
func loadAuthority(path string, bundle, key []byte) (authority, error) {
	if len(key) == 0 {
		return authority{}, fmt.Errorf("%s.key is missing, so that CA is managed elsewhere", path)
	}
	pair, err := tls.X509KeyPair(bundle, key)
	if err != nil {
		return authority{}, fmt.Errorf("%[1]s.key is not the key of the first certificate in %[1]s.crt", path)
	}
	return authority{pair.Leaf, pair.PrivateKey.(crypto.Signer)}, nil
}

// sign returns a certificate in PEM, which ends no later than the CA's own.
func (a authority) sign(template x509.Certificate, public crypto.PublicKey, host Host) ([]byte, error) {
	template.NotBefore, template.NotAfter = host.Now.Add(-backdating), host.Now.Add(host.Life)
	parent := a.certificate
	if parent == nil {
		parent = &template
	} else if template.NotAfter.After(parent.NotAfter) {
		template.NotAfter = parent.NotAfter
	}
	der, err := x509.CreateCertificate(rand.Reader, &template, parent, public, a.key)
	return encodeCertificate(der), err
}

func encodeCertificate(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateBlockType, Bytes: der})
}

// signedByAny reports whether a CA of a bundle has signed a certificate, expired or not.
func signedByAny(certificate *x509.Certificate, bundle []byte) bool {
	cas, _ := certutil.ParseCertsPEM(bundle)
	signed := func(ca *x509.Certificate) bool { return certificate.CheckSignatureFrom(ca) == nil }
	return slices.ContainsFunc(cas, signed)
}

func newCAs(files Files, host Host, withEtcd bool) (map[string]caChange, error) {
	names := map[string]string{clusterCA: "kubernetes", frontProxyCA: "front-proxy-ca"}
	if withEtcd {
		names[etcdCA] = "etcd-ca"
	}
	cas := map[string]caChange{}
	for _, path := range slices.Sorted(maps.Keys(names)) {
		old, err := loadAuthority(path, files[path+".crt"], files[path+".key"])
		if err != nil {
			return nil, err
		}
		if old.certificate.CheckSignatureFrom(old.certificate) != nil {
			return nil, fmt.Errorf("%s.crt was issued by another CA, and Pando makes only self-signed ones", path)
		}
		// Some clients pick a CA by its name alone, so the two must differ.
		name := names[path] + "-" + host.Now.UTC().Format("20060102T150405Z")
		if cas[path], err = newCA(name, old, files[path+".crt"], host); err != nil {
			return nil, fmt.Errorf("replace %s.crt: %w", path, err)
		}
	}
	return cas, nil
}

func newCA(name string, old authority, oldBundle []byte, host Host) (caChange, error) {
	key, encoded, err := newKeyLike(old.certificate.PublicKey)
	if err != nil {
		return caChange{}, err
	}
	template := x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IsCA: true, BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	change := caChange{Old: oldBundle, Key: encoded}
	if change.Certificate, err = (authority{key: key}).sign(template, key.Public(), host); err != nil {
		return caChange{}, err
	}
	change.Link, err = old.sign(template, key.Public(), host)
	return change, err
}

// firstCertificate returns the first certificate of a text in PEM, or nil.
func firstCertificate(text []byte) *x509.Certificate {
	certificates, err := certutil.ParseCertsPEM(text)
	if err != nil {
		return nil
	}
	return certificates[0]
}

// KeepSigners cuts each CA file among a control plane's files down to the CA whose key the host has.
// That makes the keys of a cluster in the middle of a rotation those of one that kubeadm can start.
func KeepSigners(files Files) error {
	for _, path := range []string{clusterCA, frontProxyCA, etcdCA} {
		if files[path+".crt"] == nil {
			continue
		}
		signer, err := loadAuthority(path, files[path+".crt"], files[path+".key"])
		if err != nil {
			return err
		}
		files[path+".crt"] = encodeCertificate(signer.certificate.Raw)
	}
	return nil
}
