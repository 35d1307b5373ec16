package cluster

import (
	"github.com/pando-k8s/pando/internal/text/shorten"
)

// renewExpiredCertificates acts on all hosts at once: what uses those certificates is down already,
// and etcd needs most of its members for quorum.
func renewExpiredCertificates(s *snapshot) Decision {
	now := s.state.Now
	var kubelets, controlPlanes Decision
	for _, h := range s.hosts {
		// A control plane that is being removed still counts towards quorum. One without kubeadm is repaired first.
		if h.busy() || len(h.MissingArtifacts) > 0 || !h.wanted() && !h.Record.HasStaticPods() {
			continue
		}
		if ca, expired := expiresBy(h, CACertificate, now); expired {
			return block(h.problem(ca.describeExpiry(now),
				"a rotation needs a cluster that works: renew the CA by hand, with the same key, on every host"))
		}
		if c, expired := expiresBy(h, KubeletCertificate, now); expired {
			step := h.step(RenewKubeletCertificate, c.describeExpiry(now))
			step.Restarts = []string{"kubelet"}
			kubelets.Steps = append(kubelets.Steps, step)
		}
		if c, expired := expiresBy(h, ComponentCertificate, now); expired {
			step := renewStep(s, h, c.describeExpiry(now))
			if step.Restarts = append(step.Restarts, "kubelet"); h.Record.EtcdDir != "" {
				step.Restarts = append(step.Restarts, "etcd")
			}
			controlPlanes.Steps = append(controlPlanes.Steps, step)
		}
	}
	// Kubelets come first: with an expired certificate one does not start again, and so starts no pod.
	if len(kubelets.Steps) > 0 || s.running(RenewKubeletCertificate) {
		return kubelets
	}
	return controlPlanes
}

// renewDueCertificates renews certificates in the last third of their life, on one control plane at a time.
// That life is the spec's, because kubeadm dates a certificate from its CA's start and not from its own.
func renewDueCertificates(s *snapshot) Decision {
	for _, h := range s.hosts {
		c, due := expiresBy(h, ComponentCertificate, s.state.Now.Add(s.spec.CertificateLife/3))
		reason := c.describeExpiry(s.state.Now)
		if expiry, requested := s.op.RenewCertificates[h.Name]; requested && c.Expires.Equal(expiry) && !due {
			due, reason = true, "a renewal was requested"
		}
		if !due || !h.idleNode() {
			continue
		}
		down := s.names(func(o *hostView) bool { return o != h && o.idleNode() && o.ControlPlane && !o.APIServerReady })
		if len(down) > 0 && h.APIServerReady {
			reason = "its certificates are renewed once the API server of " + shorten.List(down) + " is ready"
			return waitFor(h.problem(reason, ""))
		}
		return take(renewStep(s, h, reason))
	}
	return Decision{}
}

// renewStep does not restart etcd, which rereads its certificates for each connection.
func renewStep(s *snapshot, h *hostView, reason string) Step {
	step := h.step(RenewCertificates, reason)
	if h.Record.ControlPlane {
		step.Restarts = []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"}
	}
	step.CertificateLife = s.spec.CertificateLife
	return step
}
