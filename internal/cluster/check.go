package cluster

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster/versions"
	"github.com/pando-k8s/pando/internal/text/shorten"
)

// checkAll lists, for every host at once, all that forbids any change.
func checkAll(s *snapshot) Decision {
	var problems []Problem
	restoring, initialized := s.restoring(), s.initialized()
	for _, h := range s.hosts {
		switch {
		case restoring && !h.reached():
			problems = append(problems, checkUnreachedForRestore(h)...)
		case restoring && h.Record.HasStaticPods(): // it is about to be set aside
		case !h.reached():
			problems = append(problems, checkUnreached(s, h, initialized)...)
		case h.foreign && h.wanted():
			problems = append(problems, foreignHost(s, h))
		case s.op.Delete || !h.wanted() || h.busy() || h.unadopted():
		case h.fresh():
			problems = append(problems, preflight(s, h)...)
		case h.joined():
			problems = append(problems, checkNodeIdentity(h)...)
		}
	}
	problems = append(problems, checkSingleCA(s)...)
	if s.op.Delete {
		return Decision{Blockers: problems}
	}
	blocked, _ := blockedPorts(s)
	problems = append(problems, checkNetwork(s)...)
	problems = slices.Concat(problems, checkDuplicateHosts(s), checkBridgeNetwork(s), blocked, checkRelease(s))
	if restoring { // the control planes start again from the backup, so what they run does not matter
		return Decision{Blockers: append(problems, checkWorkersForRestore(s)...)}
	}
	return Decision{Blockers: slices.Concat(problems, checkProxyModeChange(s), checkEtcdUpgrade(s),
		checkAdoption(s), checkEtcdServices(s), checkEndpoint(s), checkEndpointStays(s), checkEtcdQuota(s),
		checkImmutableSettings(s), checkKubernetesUpgrade(s))}
}

// checkUnreached blocks a run on an unreachable host, unless the host has a Node or the API is down.
func checkUnreached(s *snapshot, h *hostView, initialized bool) []Problem {
	var remedy string
	switch {
	case h.absent() && !initialized && !s.op.Delete:
		remedy = "no other host has the cluster, so this one may have it: bring it back, or remove it from spec.hosts"
	case !h.wanted():
		return nil
	case h.Reach == Refused:
		return []Problem{loginRefused(h)}
	case s.op.Delete:
		remedy = "bring it back, or set its state to absent to delete the cluster without it"
	case initialized && (h.node != nil || !s.state.Available):
		return nil
	}
	return []Problem{h.problem(h.Error, remedy)}
}

func loginRefused(h *hostView) Problem {
	return Problem{Host: h.Name, Reason: h.Error, Code: LoginRefused}
}

func foreignHost(s *snapshot, h *hostView) Problem {
	problem := h.problem(describeOwner(s, h),
		"Pando leaves it alone: check its name and address, or remove it from spec.hosts")
	if h.foreignRecord.Format == 0 && !s.op.Delete {
		problem.Code = NotAdopted
		problem.Remedy += "; to take that cluster over, use `pando cluster apply --adopt`"
	}
	return problem
}

// describeOwner says whose a foreign host is.
func describeOwner(s *snapshot, h *hostView) string {
	switch record := h.foreignRecord; {
	case record.Format == 0:
		return "it belongs to another cluster, which Pando did not make (see /etc/kubernetes there)"
	case record.Format > HostRecordFormat:
		return fmt.Sprintf("a newer Pando manages it (its host record has format %d)", record.Format)
	case record.Cluster != s.spec.Name:
		return fmt.Sprintf("it belongs to another cluster, %q", record.Cluster)
	default:
		return fmt.Sprintf("it is node %q of this cluster, and a node cannot be renamed", record.Node)
	}
}

// checkSingleCA finds hosts of two clusters that share a name. A cluster is known by its first CA.
func checkSingleCA(s *snapshot) []Problem {
	var order []string
	hosts := map[string][]string{}
	for _, h := range s.hosts {
		if id := h.ClusterID(); h.hasStartedJoin() && id != "" {
			if hosts[id] == nil {
				order = append(order, id)
			}
			hosts[id] = append(hosts[id], h.Name)
		}
	}
	if len(order) < 2 {
		return nil
	}
	groups := make([]string, len(order))
	for i, ca := range order {
		groups[i] = "[" + shorten.List(hosts[ca]) + "]"
	}
	return []Problem{{
		Reason: "some hosts belong to another cluster of the same name, since these have different CAs: " +
			strings.Join(groups, ", "),
		Remedy: "list the hosts of one cluster only",
	}}
}

// checkNodeIdentity refuses a change of a node's control-plane role or address.
func checkNodeIdentity(h *hostView) []Problem {
	const remedy = "undo the change; or remove the host with state: absent, and then add it again"
	var problems []Problem
	if h.Record.ControlPlane != h.ControlPlane {
		problems = append(problems, h.problem("a node cannot gain or lose the control-plane role", remedy))
	}
	if !h.IP.IsValid() {
		return append(problems, noAddress(h))
	}
	if h.Record.IP != h.IP {
		reason := fmt.Sprintf("it joined as %s, and cannot move to %s", h.Record.IP, h.IP)
		problems = append(problems, h.problem(reason, remedy))
	}
	return problems
}

// checkImmutableSettings refuses the changes to the spec that no step can carry out on a running cluster.
func checkImmutableSettings(s *snapshot) []Problem {
	const cannotChange = " differs from what the cluster was made with, and Pando cannot change it on a running cluster"
	var problems []Problem
	var seen []string
	for _, h := range s.hosts {
		if !h.joined() {
			continue
		}
		for _, field := range s.spec.Settings.changedFrom(h.Record.Settings) {
			if slices.Contains(seen, field) || mayChange(field, s.spec.Settings) || mayChangeEncryption(field, h) {
				continue
			}
			seen = append(seen, field)
			problem := Problem{Reason: field + cannotChange, Remedy: "set it back, or make a new cluster"}
			if was := h.Record.Settings[field]; was != "" && !isDigest(was) {
				problem.Remedy = "set it back to " + was + ", or make a new cluster"
			}
			problems = append(problems, problem)
		}
	}
	return problems
}

// Keys of Spec.Settings with rules of their own.
const (
	// KubeadmGatesField is followed by a dot and the name of one of kubeadm's feature gates.
	KubeadmGatesField = "spec.kubeadm.clusterConfiguration.featureGates"
	// proxyModeField is in the host records that earlier releases wrote.
	proxyModeField = "spec.network.proxyMode"
)

// mayChange reports whether a setting in a host's record may differ from the declared one. One of kubeadm's
// feature gates may be dropped if kubeadm removes it, since the cluster could not be upgraded otherwise.
func mayChange(field string, declared Settings) bool {
	gate, isGate := strings.CutPrefix(field, KubeadmGatesField+".")
	_, isDeclared := declared[field]
	removed := isGate && versions.Newest().RejectsKubeadmGate(gate) != ""
	// An empty map of gates is recorded under the field's own name.
	return field == proxyModeField || field == endpointField || field == KubeadmGatesField || removed && !isDeclared
}
