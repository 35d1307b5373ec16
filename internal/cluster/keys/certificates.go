package keys

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"slices"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
)

const (
	apiServerPair     = kubeadm.PKIDir + "/apiserver"
	kubeletKubeconfig = "/etc/kubernetes/kubelet.conf"
	// Each of these is a link to a file with a certificate and its key. The second exists only with
	// serverTLSBootstrap: otherwise the kubelet signs its own serving certificate.
	kubeletClientFile  = "/var/lib/kubelet/pki/kubelet-client-current.pem"
	kubeletServingFile = "/var/lib/kubelet/pki/kubelet-server-current.pem"
)

var controlPlaneKubeconfigs = []string{
	"/etc/kubernetes/admin.conf", "/etc/kubernetes/super-admin.conf",
	"/etc/kubernetes/controller-manager.conf", "/etc/kubernetes/scheduler.conf",
}

// signedPairs lists, for each CA, the pairs of a certificate and a key that it signs, without their extensions.
var signedPairs = []struct {
	ca    string
	pairs []string
}{
	{clusterCA, []string{apiServerPair, kubeadm.PKIDir + "/apiserver-kubelet-client"}},
	{frontProxyCA, []string{kubeadm.PKIDir + "/front-proxy-client"}},
	{etcdCA, []string{
		kubeadm.PKIDir + "/etcd/server", kubeadm.PKIDir + "/etcd/peer", kubeadm.PKIDir + "/etcd/healthcheck-client",
		kubeadm.PKIDir + "/apiserver-etcd-client",
	}},
}

func certificatePaths() []string {
	paths := append([]string{SignerFile, kubeletKubeconfig, kubeletClientFile, kubeletServingFile},
		controlPlaneKubeconfigs...)
	for _, group := range signedPairs {
		for _, pair := range append([]string{group.ca}, group.pairs...) {
			paths = append(paths, pair+".crt", pair+".key")
		}
	}
	return paths
}

// reissuer collects the changes to the files that depend on one CA.
type reissuer struct {
	files Files
	host  Host
	// trusted are the CAs that the host is to trust, and replaced those whose certificates are issued again.
	trusted, replaced []byte
	// signer has no key for as long as certificates stay as they are. Servers present link after their own.
	signer authority
	link   []byte

	changes []Change
	errs    []error
}

func (s *Set) certificateChanges(action cluster.Action, files Files, host Host) ([]Change, error) {
	var changes []Change
	for _, group := range signedPairs {
		ca, rotated := s.CAs[group.ca]
		// What a host is signed for follows from its role, never from the files that it shows.
		holdsKey := host.Record.ControlPlane || group.ca == etcdCA && host.Record.EtcdDir != ""
		if !rotated || !holdsKey && group.ca != clusterCA {
			continue
		}
		r, err := ca.reissuer(action, group.ca, files, host)
		if err != nil {
			return nil, err
		}
		if holdsKey {
			r.reissuePairs(group.ca, ca.Key, group.pairs)
		}
		if group.ca == clusterCA {
			r.updateKubelet()
		}
		if group.ca == clusterCA && holdsKey {
			r.updateControlPlane()
		}
		if err := errors.Join(r.errs...); err != nil {
			return nil, err
		}
		changes = append(changes, r.changes...)
	}
	return changes, nil
}

func (c caChange) reissuer(action cluster.Action, path string, files Files, host Host) (_ *reissuer, err error) {
	r := &reissuer{files: files, host: host, trusted: joinPEM(c.Old, c.Certificate), replaced: c.Old, link: c.Link}
	if action != cluster.TrustNewKey {
		r.trusted = joinPEM(c.Certificate, c.Old)
		r.signer, err = loadAuthority(path, c.Certificate, c.Key)
	}
	if action == cluster.DropOldKey {
		r.trusted = c.Certificate
	}
	r.set(path+".crt", r.trusted)
	return r, err
}

// Sync returns the changes that give a node the CA of a control plane, and a client certificate from it.
func Sync(controlPlane, files Files, host Host) ([]Change, error) {
	r := &reissuer{files: files, host: host, trusted: controlPlane[ClusterCAFile]}
	var err error
	if r.signer, err = loadAuthority(clusterCA, r.trusted, controlPlane[clusterCA+".key"]); err != nil {
		return nil, err
	}
	r.set(ClusterCAFile, r.trusted)
	r.updateKubelet()
	// Nothing vouches for the names in a serving certificate of an unknown CA, so the kubelet has to ask again.
	if serving := firstCertificate(files[kubeletServingFile]); serving != nil && !signedByAny(serving, r.trusted) {
		r.set(kubeletServingFile, nil)
	}
	return differing(r.changes, files), errors.Join(r.errs...)
}

func (r *reissuer) set(path string, content []byte) {
	r.changes = append(r.changes, Change{path, content})
}

// outdated returns the certificate of a pair if it has to be issued again: it is not from the signer yet, or an
// interrupted step has replaced only half of the pair.
func (r *reissuer) outdated(certificate, key []byte) *x509.Certificate {
	parsed := firstCertificate(certificate)
	if parsed == nil || r.signer.key == nil {
		return nil
	}
	if _, err := tls.X509KeyPair(certificate, key); err == nil && r.signed(parsed) {
		return nil
	}
	return parsed
}

func (r *reissuer) signed(c *x509.Certificate) bool {
	return c.CheckSignatureFrom(r.signer.certificate) == nil
}

// ours reports whether a certificate is from a CA of the rotation. Any other is the user's, and stays.
func (r *reissuer) ours(c *x509.Certificate) bool {
	return c != nil && (r.signed(c) || signedByAny(c, r.replaced))
}

// issue returns a certificate with the names and uses of another, and its new key.
func (r *reissuer) issue(path string, like *x509.Certificate) (certificate, key []byte) {
	private, key, err := newKeyLike(like.PublicKey)
	if err == nil {
		certificate, err = r.signer.sign(x509.Certificate{
			RawSubject: like.RawSubject, Subject: like.Subject, DNSNames: like.DNSNames, IPAddresses: like.IPAddresses,
			KeyUsage: like.KeyUsage, ExtKeyUsage: like.ExtKeyUsage, BasicConstraintsValid: true,
		}, private.Public(), r.host)
	}
	if err != nil {
		r.errs = append(r.errs, fmt.Errorf("issue %s: %w", path, err))
	}
	return certificate, key
}

func (r *reissuer) reissuePairs(ca string, caKey []byte, pairs []string) {
	if r.signer.key != nil {
		r.set(ca+".key", caKey)
	}
	for _, pair := range pairs {
		if old := r.outdated(r.files[pair+".crt"], r.files[pair+".key"]); r.ours(old) {
			certificate, key := r.issue(pair+".crt", old)
			if pair == apiServerPair {
				certificate = joinPEM(certificate, r.link)
			}
			r.set(pair+".key", key)
			r.set(pair+".crt", certificate)
		}
	}
}

func (r *reissuer) updateControlPlane() {
	if signer := firstCertificate(r.trusted); signer != nil {
		r.set(SignerFile, encodeCertificate(signer.Raw))
	}
	for _, path := range controlPlaneKubeconfigs {
		r.updateKubeconfig(path, func(old *x509.Certificate) *x509.Certificate {
			if r.ours(old) {
				return old
			}
			return nil
		})
	}
}

// updateKubelet names the node in its certificates by the host's record, so that a node cannot have another
// identity carried over to the new CA.
func (r *reissuer) updateKubelet() {
	subject := pkix.Name{CommonName: "system:node:" + r.host.Record.Node, Organization: []string{"system:nodes"}}
	asNode := func(old *x509.Certificate, use x509.ExtKeyUsage) *x509.Certificate {
		return &x509.Certificate{
			Subject: subject, PublicKey: old.PublicKey,
			KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{use},
		}
	}
	asClient := func(old *x509.Certificate) *x509.Certificate { return asNode(old, x509.ExtKeyUsageClientAuth) }
	r.updateKubeconfig(kubeletKubeconfig, asClient)
	if old := r.outdated(r.files[kubeletClientFile], r.files[kubeletClientFile]); old != nil {
		r.set(kubeletClientFile, joinPEM(r.issue(kubeletClientFile, asClient(old))))
	}
	old := r.outdated(r.files[kubeletServingFile], r.files[kubeletServingFile])
	if r.ours(old) && old.Subject.CommonName == subject.CommonName &&
		slices.Contains(old.ExtKeyUsage, x509.ExtKeyUsageServerAuth) {
		like := asNode(old, x509.ExtKeyUsageServerAuth)
		like.DNSNames, like.IPAddresses, like.KeyUsage = old.DNSNames, old.IPAddresses, old.KeyUsage
		certificate, key := r.issue(kubeletServingFile, like)
		r.set(kubeletServingFile, joinPEM(certificate, r.link, key))
	}
}

// updateKubeconfig replaces the CAs and the certificates that a kubeconfig embeds. Given an outdated certificate,
// like returns what its successor is to be like, or nil to keep it.
func (r *reissuer) updateKubeconfig(path string, like func(*x509.Certificate) *x509.Certificate) {
	if len(r.files[path]) == 0 {
		return
	}
	config, err := clientcmd.Load(r.files[path])
	if err != nil {
		r.errs = append(r.errs, fmt.Errorf("%s is no kubeconfig", path))
		return
	}
	for _, server := range config.Clusters {
		if len(server.CertificateAuthorityData) > 0 {
			server.CertificateAuthorityData = r.trusted
		}
	}
	for _, user := range config.AuthInfos {
		if old := r.outdated(user.ClientCertificateData, user.ClientKeyData); old != nil && like(old) != nil {
			user.ClientCertificateData, user.ClientKeyData = r.issue(path, like(old))
		}
	}
	content, err := clientcmd.Write(*config)
	if err != nil {
		r.errs = append(r.errs, fmt.Errorf("encode %s: %w", path, err))
	}
	r.set(path, content)
}
