// Package certs makes the webhooks' certificates, shares them between replicas, and replaces them in time.
//
// Each certificate signs itself, so there is no CA key to guard. A new one is trusted for a while before
// it is served, and the old one until it expires, so no request fails during a change.
package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"maps"
	"net"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// The Secret's keys, besides tls.crt and tls.key for the certificate that is served.
const (
	keyTrusted  = "ca.crt"
	keyNextCert = "next.crt"
	keyNextKey  = "next.key"
)

// clockSkew is how far a certificate is backdated.
const clockSkew = time.Hour

// rotation decides what the Secret should contain.
type rotation struct {
	hosts    []string
	lifetime time.Duration
}

// advance returns the Secret's data as it should be at now. Whatever it cannot use, it replaces.
func (r rotation) advance(data map[string][]byte, now time.Time) (map[string][]byte, error) {
	out := map[string][]byte{}
	maps.Copy(out, data)
	current := r.usable(out, corev1.TLSCertKey, corev1.TLSPrivateKeyKey, now)
	next := r.usable(out, keyNextCert, keyNextKey, now)
	var err error
	switch {
	case next != nil && (current == nil || now.Sub(next.NotBefore) > clockSkew+r.lifetime/12):
		out[corev1.TLSCertKey], out[corev1.TLSPrivateKeyKey] = out[keyNextCert], out[keyNextKey]
		delete(out, keyNextCert)
		delete(out, keyNextKey)
	case current == nil:
		out[corev1.TLSCertKey], out[corev1.TLSPrivateKeyKey], err = r.issue(data[corev1.TLSCertKey], now)
	case next == nil && current.NotAfter.Sub(now) < r.lifetime/3:
		out[keyNextCert], out[keyNextKey], err = r.issue(data[corev1.TLSCertKey], now)
	}
	if err != nil {
		return nil, fmt.Errorf("make a certificate: %w", err)
	}

	var trusted []*x509.Certificate
	for _, key := range []string{keyTrusted, corev1.TLSCertKey, keyNextCert} {
		found, _ := certutil.ParseCertsPEM(out[key]) // what does not parse is dropped
		for _, cert := range found {
			if now.Before(cert.NotAfter) && !slices.ContainsFunc(trusted, cert.Equal) {
				trusted = append(trusted, cert)
			}
		}
	}
	out[keyTrusted], err = certutil.EncodeCertificates(trusted...)
	return out, err
}

// usable returns the certificate under certKey if it has its key, is valid at now, and covers every host.
func (r rotation) usable(data map[string][]byte, certKey, keyKey string, now time.Time) *x509.Certificate {
	pair, err := tls.X509KeyPair(data[certKey], data[keyKey])
	if err != nil || now.Before(pair.Leaf.NotBefore) || !now.Before(pair.Leaf.NotAfter) ||
		slices.ContainsFunc(r.hosts, func(host string) bool { return pair.Leaf.VerifyHostname(host) != nil }) {
		return nil
	}
	return pair.Leaf
}

// issue also covers the hosts of the previous certificate, which another replica may be serving on.
func (r rotation) issue(previous []byte, now time.Time) (certPEM, keyPEM []byte, err error) {
	hosts := slices.Clone(r.hosts)
	if found, err := certutil.ParseCertsPEM(previous); err == nil {
		hosts = append(hosts, found[0].DNSNames...)
		for _, ip := range found[0].IPAddresses {
			hosts = append(hosts, ip.String())
		}
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "pando webhooks"},
		NotBefore: now.Add(-clockSkew), NotAfter: now.Add(r.lifetime),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
	}
	slices.Sort(hosts)
	for _, host := range slices.Compact(hosts) {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, nil, err
	}
	keyPEM, err = keyutil.MarshalPrivateKeyToPEM(key)
	return pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateBlockType, Bytes: der}), keyPEM, err
}
