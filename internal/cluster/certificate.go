package cluster

import (
	"fmt"
	"time"
)

// TemporaryKubeletCertificateLife is the life of the certificate with which a kubelet requests its own.
const TemporaryKubeletCertificateLife = 24 * time.Hour

// CertificateKind says who renews a certificate.
type CertificateKind string

// Pando renews a control plane's certificates, a kubelet its own, and nobody a CA.
const (
	ComponentCertificate CertificateKind = "component"
	KubeletCertificate   CertificateKind = "kubelet"
	CACertificate        CertificateKind = "ca"
)

// Certificate is one certificate on a host.
type Certificate struct {
	Name    string          `json:"name"`
	Kind    CertificateKind `json:"kind"`
	Expires time.Time       `json:"expires"`
}

func (c Certificate) describeExpiry(now time.Time) string {
	verb := "expires"
	if !c.Expires.After(now) {
		verb = "expired"
	}
	return fmt.Sprintf("its certificate %s %s at %s", c.Name, verb, c.Expires.UTC().Format(time.RFC3339))
}

// FirstToExpire returns the host's certificate of a kind that expires first, if it has any.
func (h HostState) FirstToExpire(kind CertificateKind) (first Certificate, found bool) {
	for _, c := range h.Certificates {
		if c.Kind == kind && (!found || c.Expires.Before(first.Expires)) {
			first, found = c, true
		}
	}
	return first, found
}

// expiresBy returns FirstToExpire, and reports whether it is in use and expires by the deadline.
func expiresBy(h *hostView, kind CertificateKind, deadline time.Time) (Certificate, bool) {
	c, found := h.FirstToExpire(kind)
	return c, found && h.joined() && !c.Expires.After(deadline)
}
