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
	portTimeout   = 4 * time.Second
	maxPortChecks = 1024
	refused       = "the connection is refused, though the port is open on the host"
)

// observePorts tries the ports between new hosts and the rest, once for the Site, and only while no step runs.
func (s *Connection) observePorts(ctx context.Context, state cluster.State) cluster.PortReport {
	s.mu.Lock()
	known := s.ports
	s.mu.Unlock()
	if known != nil {
		return *known
	}
	report := cluster.PortReport{Firewalls: map[string]string{}}
	if len(underWay(state)) > 0 {
		return report
	}
	// What fails is tried again, since a busy host may be late, and another run may have ended a listener.
	checks := cluster.PortChecks(s.Spec, s.options.Operation, state)
	for range 2 {
		report.Blocked, checks = s.tryPorts(ctx, checks, state, report.Firewalls), nil
		for _, blocked := range report.Blocked {
			checks = append(checks, blocked.PortCheck)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ports = &report
	return report
}

// tryPorts returns the checks that fail for certain, and notes the firewalls of their hosts.
// A host that stops answering meanwhile is left to the next observation.
func (s *Connection) tryPorts(ctx context.Context, checks []cluster.PortCheck, state cluster.State, firewalls map[string]string) []cluster.BlockedPort {
	listenAt := map[string][]netip.AddrPort{}
	for _, check := range checks {
		target, addresses := state.Hosts[check.To], listenAt[check.To]
		if target.Record.Phase != cluster.Joined && !slices.Contains(target.Facts.Listening, check.Address.Port()) && !slices.Contains(addresses, check.Address) {
			addresses = append(addresses, check.Address)
		}
		listenAt[check.To] = addresses
		if _, listed := listenAt[check.From]; !listed {
			listenAt[check.From] = nil
		}
	}
	hosts := s.matching(func(h *hostConn) bool { _, involved := listenAt[h.Host.Name]; return involved })
	var mu sync.Mutex
	_ = each(ctx, hosts, func(ctx context.Context, h *hostConn) error {
		firewall, _ := h.Listen(ctx, listenAt[h.Host.Name])
		mu.Lock()
		defer mu.Unlock()
		firewalls[h.Host.Name] = firewall
		return nil
	})

	symptoms := make([]string, len(checks))
	var group errgroup.Group
	group.SetLimit(maxPortChecks)
	for i, check := range checks {
		group.Go(func() error {
			symptoms[i] = dialPort(ctx, s.byName[check.From], check.Address)
			return nil
		})
	}
	_ = group.Wait() // no check returns an error

	listening := map[string][]uint16{}
	_ = each(ctx, hosts, func(ctx context.Context, h *hostConn) error {
		ports, _ := h.StopListening(ctx)
		mu.Lock()
		defer mu.Unlock()
		listening[h.Host.Name] = ports
		return nil
	})
	var blocked []cluster.BlockedPort
	for i, check := range checks {
		inUse := state.Hosts[check.To].Record.Phase != cluster.Joined && !slices.Contains(listenAt[check.To], check.Address)
		// A refusal says nothing if nothing listened, or something of the host's own that preflight reports anyway.
		if symptoms[i] != "" && (symptoms[i] != refused || !inUse && slices.Contains(listening[check.To], check.Address.Port())) {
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
		return refused
	case strings.HasSuffix(text, "no route to host"), strings.HasSuffix(text, "network is unreachable"):
		return "there is no route to it, or a firewall says so"
	case strings.HasSuffix(text, "not permitted"), strings.HasSuffix(text, "permission denied"):
		return "the connection is not permitted"
	}
	return "" // sshd forwards nothing, or the SSH connection has gone
}
