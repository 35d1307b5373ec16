package cluster

import (
	"fmt"
	"slices"
	"time"

	"github.com/pando-k8s/pando/internal/text/shorten"
)

// The actions on certificates. None of them ever makes a CA.
const (
	RenewCertificates       Action = "renew-certs"   // issue a control plane's certificates again, and restart what holds them
	RenewKubeletCertificate Action = "renew-kubelet" // give a kubelet a certificate, when it can no longer get one itself
)

// TemporaryKubeletCertificateLife is that of the certificate which a kubelet is given to get its own with.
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

// FirstToExpire returns the host's certificate of a kind that expires first, if it has any.
func (h HostState) FirstToExpire(kind CertificateKind) (first Certificate, found bool) {
	for _, c := range h.Certificates {
		if c.Kind == kind && (!found || c.Expires.Before(first.Expires)) {
			first, found = c, true
		}
	}
	return first, found
}

// within returns the host's first certificate of a kind to expire, if it does so within a time.
func (s *snapshot) within(m *machine, kind CertificateKind, left time.Duration) (Certificate, bool) {
	c, found := m.FirstToExpire(kind)
	return c, found && m.joined() && c.Expires.Sub(s.state.Now) <= left
}

func (s *snapshot) expiry(c Certificate) string {
	verb := "expires"
	if !c.Expires.After(s.state.Now) {
		verb = "expired"
	}
	return fmt.Sprintf("its certificate %s %s at %s", c.Name, verb, c.Expires.UTC().Format(time.RFC3339))
}

// rescue replaces certificates that have expired. It needs no API, and since what depends on
// them is down already, it takes all hosts at once: etcd needs most of them for quorum.
func (s *snapshot) rescue() Decision {
	var kubelets, controlPlanes Decision
	for _, m := range s.machines {
		// A control plane on its way out still counts towards quorum. One without kubeadm has to get that first.
		if m.busy() || len(m.MissingArtifacts) > 0 || !m.wanted() && !m.Record.ControlPlane {
			continue
		}
		if ca, expired := s.within(m, CACertificate, 0); expired {
			return Decision{Blockers: []Problem{m.problem(s.expiry(ca), "Pando never replaces a CA: renew it by hand, with the same key, on every host")}}
		}
		if c, expired := s.within(m, KubeletCertificate, 0); expired {
			step := m.step(RenewKubeletCertificate, s.expiry(c))
			step.Restarts = []string{"kubelet"}
			kubelets.Steps = append(kubelets.Steps, step)
		}
		if c, expired := s.within(m, ComponentCertificate, 0); expired {
			step := s.renewal(m, s.expiry(c))
			if step.Restarts = append(step.Restarts, "kubelet"); m.Record.EtcdDir != "" {
				step.Restarts = append(step.Restarts, "etcd")
			}
			controlPlanes.Steps = append(controlPlanes.Steps, step)
		}
	}
	// Kubelets come first: with an expired certificate one does not start again, and so starts no pod.
	if len(kubelets.Steps) > 0 || s.running[RenewKubeletCertificate] {
		return kubelets
	}
	return controlPlanes
}

// renew renews certificates in the last third of their life, on one control plane at a time:
// while a renewal is under way, the rescue stage lets no later one speak.
// That life is the spec's: kubeadm dates a certificate from its CA's start, not from its own.
func (s *snapshot) renew() Decision {
	for _, m := range s.machines {
		c, due := s.within(m, ComponentCertificate, s.spec.CertificateLife/3)
		reason := s.expiry(c)
		if before, asked := s.op.RenewCertificates[m.Name]; asked && c.Expires.Equal(before) && !due {
			due, reason = true, "it was asked for"
		}
		if !due || !m.settled() {
			continue
		}
		if down := s.names(func(o *machine) bool { return o != m && o.settled() && o.ControlPlane && !o.APIServerReady }); len(down) > 0 && m.APIServerReady {
			return Decision{Waits: []Problem{m.problem("its certificates are renewed once the API server of "+shorten.List(down)+" is ready", "")}}
		}
		return Decision{Steps: []Step{s.renewal(m, reason)}}
	}
	return Decision{}
}

// renewal leaves etcd running, which reads its certificates anew for each connection.
func (s *snapshot) renewal(m *machine, reason string) Step {
	step := m.step(RenewCertificates, reason)
	step.Restarts = []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"}
	step.CertificateLife = s.spec.CertificateLife
	return step
}

// certificateNotes warns of a CA that the next certificates would outlive.
func (s *snapshot) certificateNotes() []Problem {
	for _, m := range s.machines {
		if ca, soon := s.within(m, CACertificate, s.spec.CertificateLife); soon {
			return []Problem{m.problem(s.expiry(ca), "Pando never replaces a CA: renew it by hand before then")}
		}
	}
	return nil
}

// reissue predicts a renewal. The new certificates differ from the old even if no time has passed.
func (s *State) reissue(host *HostState, kind CertificateKind, life time.Duration) {
	host.Certificates = slices.Clone(host.Certificates)
	for i, c := range host.Certificates {
		if c.Kind == kind {
			host.Certificates[i].Expires = s.Now.Add(life + time.Nanosecond)
		}
	}
}
