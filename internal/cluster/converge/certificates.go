package converge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/host"
)

// RenewNow makes the next Apply renew every control plane's certificates, due or not.
func (s *Connection) RenewNow(ctx context.Context) error {
	state, err := s.Observe(ctx)
	if err != nil {
		return err
	}
	s.options.Operation.RenewCertificates = map[string]time.Time{}
	for _, h := range s.controlPlanes() {
		first, _ := h.seen.State.FirstToExpire(cluster.ComponentCertificate)
		s.options.Operation.RenewCertificates[h.Host.Name] = first.Expires
	}
	if len(s.options.Operation.RenewCertificates) == 0 {
		return s.noIssuer(state)
	}
	return nil
}

// renew returns when the host's API server is back, unless it was down for want of certificates:
// then it may need others to be renewed too.
func (s *Connection) renew(ctx context.Context, h *hostConn, step cluster.Step, seen *host.Observation) error {
	if err := h.Renew(ctx, step, seen); err != nil || slices.Contains(step.Restarts, "kubelet") {
		return err
	}
	if err := s.look(ctx, h); err != nil {
		return err
	}
	api, err := s.apiOf(h)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, s.options.Timeout)
	defer cancel()
	return retryUntilDone(ctx, func() error { return api.ready(ctx) })
}

func (s *Connection) readmit(ctx context.Context, h *hostConn) error {
	issuers := s.controlPlanes()
	if len(issuers) == 0 {
		return errors.New("no control plane can be reached to sign a certificate")
	}
	issued, err := issuers[0].IssueForKubelet(ctx, s.lastSeen(issuers[0]), h.Host.Name)
	if err != nil {
		return fmt.Errorf("issue a certificate on %s: %w", issuers[0].Host.Name, err)
	}
	credential, err := clientCertificate(issued)
	if err != nil {
		return fmt.Errorf("the kubeconfig that %s issued: %w", issuers[0].Host.Name, err)
	}
	return h.Readmit(ctx, credential.ClientCertificateData, credential.ClientKeyData)
}
