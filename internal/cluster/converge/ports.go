package converge

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pando-k8s/pando/internal/cluster"
)

const (
	portTimeout    = 4 * time.Second
	maxPortChecks  = 1024
	symptomRefused = "the connection is refused, though the port is open on the host"
)

// portChecker tests the connections between new hosts and the others. Its calls must not overlap.
type portChecker struct {
	hosts *hostSet
	// cached is nil until the ports have been tested.
	cached *cluster.PortReport
}

func (p *portChecker) invalidate() { p.cached = nil }

// report tests the ports once, and only while no step is running.
func (p *portChecker) report(
	ctx context.Context, spec cluster.Spec, op cluster.Operation, state cluster.State,
) cluster.PortReport {
	if p.cached != nil {
		return *p.cached
	}
	report := cluster.PortReport{Firewalls: map[string]string{}}
	if len(stepsOfOtherRuns(state)) > 0 {
		return report
	}
	// A failed check is repeated, since a busy host may be slow, and another run may have stopped a listener.
	checks := cluster.PortChecks(spec, op, state)
	for range 2 {
		report.Blocked, checks = p.test(ctx, checks, state, report.Firewalls), nil
		for _, blocked := range report.Blocked {
			checks = append(checks, blocked.PortCheck)
		}
	}
	p.cached = &report
	return report
}

// test returns the checks that fail for certain, and notes the firewalls of their hosts.
// A host that stops answering meanwhile is left to the next observation.
func (p *portChecker) test(
	ctx context.Context, checks []cluster.PortCheck, state cluster.State, firewalls map[string]string,
) []cluster.BlockedPort {
	listenAt := map[string][]netip.AddrPort{}
	for _, check := range checks {
		target, addresses := state.Hosts[check.To], listenAt[check.To]
		needsListener := target.Record.Phase != cluster.Joined &&
			!slices.Contains(target.Facts.Listening, check.Address.Port())
		if needsListener && !slices.Contains(addresses, check.Address) {
			addresses = append(addresses, check.Address)
		}
		listenAt[check.To] = addresses
		if _, listed := listenAt[check.From]; !listed {
			listenAt[check.From] = nil
		}
	}
	hosts := p.hosts.filter(func(h *hostConn) bool { _, involved := listenAt[h.name()]; return involved })
	var mu sync.Mutex
	_ = inParallel(ctx, hosts, func(ctx context.Context, h *hostConn) error {
		firewall, _ := h.Listen(ctx, listenAt[h.name()])
		mu.Lock()
		defer mu.Unlock()
		firewalls[h.name()] = firewall
		return nil
	})

	symptoms := make([]string, len(checks))
	var group errgroup.Group
	group.SetLimit(maxPortChecks)
	for i, check := range checks {
		group.Go(func() error {
			symptoms[i] = dialPort(ctx, p.hosts.get(check.From), check.Address)
			return nil
		})
	}
	_ = group.Wait() // no check returns an error

	listening := map[string][]uint16{}
	_ = inParallel(ctx, hosts, func(ctx context.Context, h *hostConn) error {
		ports, _ := h.StopListening(ctx)
		mu.Lock()
		defer mu.Unlock()
		listening[h.name()] = ports
		return nil
	})
	var blocked []cluster.BlockedPort
	for i, check := range checks {
		inUse := state.Hosts[check.To].Record.Phase != cluster.Joined &&
			!slices.Contains(listenAt[check.To], check.Address)
		// A refused connection proves nothing without a listener, or on a port in use, which preflight reports anyway.
		hadListener := !inUse && slices.Contains(listening[check.To], check.Address.Port())
		if symptoms[i] != "" && (symptoms[i] != symptomRefused || hadListener) {
			blocked = append(blocked, cluster.BlockedPort{PortCheck: check, Symptom: symptoms[i]})
		}
	}
	return blocked
}

// dialPort connects from a host through its sshd, and says how the network made that fail, if it did.
func dialPort(ctx context.Context, from *hostConn, address netip.AddrPort) string {
	ctx, cancel := context.WithTimeout(ctx, portTimeout)
	defer cancel()
	conn, err := from.Conn.DialContext(ctx, "tcp", address.String())
	if err == nil {
		conn.Close()
		return ""
	}
	// sshd passes on only the text of the system's error.
	switch text := err.Error(); {
	case errors.Is(err, context.DeadlineExceeded), strings.HasSuffix(text, "timed out"):
		return "the connection times out"
	case strings.HasSuffix(text, "connection refused"):
		return symptomRefused
	case strings.HasSuffix(text, "no route to host"), strings.HasSuffix(text, "network is unreachable"):
		return "there is no route to it, or a firewall says so"
	case strings.HasSuffix(text, "not permitted"), strings.HasSuffix(text, "permission denied"):
		return "the connection is not permitted"
	}
	return "" // sshd forwards nothing, or the SSH connection has gone
}
