package cluster

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/pando-k8s/pando/internal/text/shorten"
)

// workerPeers bounds how many other workers each new worker tries, so that the checks grow linearly with the hosts.
const workerPeers = 16

var portUses = map[uint16]string{
	APIPort: "the API server", KubeletPort: "the kubelet",
	EtcdClientPort: "etcd's clients", EtcdPeerPort: "etcd's peers",
}

// PortCheck is a TCP connection that one host must be able to make to another.
type PortCheck struct {
	From, To string
	Address  netip.AddrPort
}

// BlockedPort is a PortCheck that failed, and how.
type BlockedPort struct {
	PortCheck
	Symptom string
}

// PortReport is the outcome of trying the ports between hosts.
type PortReport struct {
	Blocked []BlockedPort
	// Firewalls names the firewall that each tried host runs, if any: firewalld, ufw, or a rule set of its own.
	Firewalls map[string]string
}

// PortChecks lists the connections to try before new hosts join: those to and from each of them.
func PortChecks(spec Spec, op Operation, state State) []PortCheck {
	s := newSnapshot(spec, op, state)
	hosts := slices.DeleteFunc(slices.Clone(s.hosts), func(h *hostView) bool {
		return op.Delete || !h.wanted() || h.busy() || !h.IP.IsValid() || !h.fresh() && !h.joined()
	})
	var checks []PortCheck
	for i, from := range hosts {
		for j, to := range hosts {
			distance := min((j-i+len(hosts))%len(hosts), (i-j+len(hosts))%len(hosts))
			distantWorkers := !from.vital() && !to.vital() && distance > workerPeers/2
			if from.IP == to.IP || !from.fresh() && !to.fresh() || distantWorkers {
				continue
			}
			for _, port := range portsBetween(s, from, to) {
				checks = append(checks, PortCheck{from.Name, to.Name, netip.AddrPortFrom(to.IP, port)})
			}
		}
	}
	return checks
}

// vital reports whether the host may run an API server or a member of etcd.
func (h *hostView) vital() bool { return h.ControlPlane || h.Etcd }

// portsBetween includes etcd's ports on control planes without a member: a new or a restored etcd starts on one.
func portsBetween(s *snapshot, from, to *hostView) (ports []uint16) {
	if to.ControlPlane {
		ports = append(ports, APIPort)
	}
	if !to.ControlPlane || from.ControlPlane {
		ports = append(ports, KubeletPort)
	}
	if s.spec.ManagesEtcd() && from.vital() && to.vital() {
		ports = append(ports, EtcdClientPort, EtcdPeerPort)
	}
	return ports
}

// blockedPorts reports the connections of new hosts that fail. A cluster works without those between two
// workers, unless the firewall drops pod traffic too, so they only get warnings.
func blockedPorts(s *snapshot) (blockers, warnings []Problem) {
	type group struct {
		to, symptom string
		address     netip.AddrPort
		needed      bool
	}
	var groups []group
	sources := map[group][]string{}
	for _, blocked := range s.state.Ports.Blocked {
		from, to := s.host(blocked.From), s.host(blocked.To)
		if !from.fresh() && !to.fresh() {
			continue
		}
		g := group{to.Name, blocked.Symptom, blocked.Address, from.vital() || to.vital()}
		if sources[g] == nil {
			groups = append(groups, g)
		}
		sources[g] = append(sources[g], from.Name)
	}
	for _, g := range groups {
		problem := Problem{
			Host: g.to,
			Reason: fmt.Sprintf("%s cannot reach its TCP port %d (%s) at %s: %s",
				shorten.List(sources[g]), g.address.Port(), portUses[g.address.Port()], g.address.Addr(), g.symptom),
			Remedy: s.state.Ports.likelyFirewall(g.to, sources[g][0], g.address.Port()),
		}
		if g.needed {
			blockers = append(blockers, problem)
		} else {
			warnings = append(warnings, problem)
		}
	}
	return blockers, warnings
}

func (r PortReport) likelyFirewall(to, from string, port uint16) string {
	switch inbound, outbound := r.Firewalls[to], r.Firewalls[from]; {
	case inbound == "firewalld":
		return fmt.Sprintf("firewalld is active on %s: "+
			"run `firewall-cmd --permanent --add-port=%d/tcp && firewall-cmd --reload` there", to, port)
	case inbound == "ufw":
		return fmt.Sprintf("the firewall ufw is active on %s: run `ufw allow %d/tcp` there", to, port)
	case inbound != "":
		return fmt.Sprintf("the likely cause is the firewall on %s (%s): open the port in it", to, inbound)
	case outbound != "":
		return fmt.Sprintf("the likely cause is the firewall on %s (%s), or one between the hosts: open the port in it",
			from, outbound)
	}
	return "neither host runs a firewall, so open the port in the one between them, such as a cloud's security group"
}
