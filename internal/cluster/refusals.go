package cluster

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster/versions"
	"github.com/pando-k8s/pando/internal/text/shorten"
)

// refusals lists, for every host at once, all that forbids any change.
func (s *snapshot) refusals() []Problem {
	var problems []Problem
	restoring := s.restoring()
	for _, m := range s.machines {
		switch {
		case restoring && !m.reached():
			problems = append(problems, m.neededForRestore()...)
		case restoring && m.Record.ControlPlane: // it is about to be set aside
		case !m.reached():
			problems = append(problems, s.outOfReach(m)...)
		case m.foreign && m.wanted():
			problem := m.problem(s.owner(m), "Pando leaves it alone: check its name and address, or take it out of the file")
			if m.claim.Format == 0 && !s.op.Delete {
				problem.Remedy += "; to take that cluster over, use `pando cluster apply --adopt`"
				problem.Code = NotAdopted
			}
			problems = append(problems, problem)
		case s.op.Delete || !m.wanted() || m.busy() || m.unadopted():
		case m.fresh():
			problems = append(problems, s.preflight(m)...)
		case m.joined():
			problems = append(problems, m.fixedChanges()...)
		}
	}
	problems = append(problems, s.mixedClusters()...)
	if s.op.Delete {
		return problems
	}
	blocked, _ := s.blockedPorts()
	problems = slices.Concat(problems, s.duplicates(), s.splitNetwork(), blocked, s.incompatibilities())
	if restoring {
		return append(problems, s.newerWorkers()...)
	}
	return slices.Concat(problems, s.objections(), s.changedSettings(), s.versionPath())
}

// outOfReach refuses to go on without a host, unless the cluster itself can say what that host is.
func (s *snapshot) outOfReach(m *machine) []Problem {
	var remedy string
	switch {
	case m.absent() && !s.founded && !s.op.Delete:
		remedy = "no other host has the cluster, so this one may: bring it back, or take it out of the file"
	case !m.wanted():
		return nil
	case m.Reach == Refused:
		return []Problem{{Host: m.Name, Reason: m.Error, Code: LoginRefused}}
	case s.op.Delete:
		remedy = "bring it back, or mark it state: absent to delete the cluster without it"
	case s.founded && (m.node != nil || !s.state.Available):
		return nil
	}
	return []Problem{m.problem(m.Error, remedy)}
}

// owner says whose a foreign host is.
func (s *snapshot) owner(m *machine) string {
	switch {
	case m.claim.Format == 0:
		return "it belongs to another cluster, which Pando did not make (see /etc/kubernetes there)"
	case m.claim.Format > HostRecordFormat:
		return fmt.Sprintf("a newer Pando manages it (its mark has format %d)", m.claim.Format)
	case m.claim.Cluster != s.spec.Name:
		return fmt.Sprintf("it belongs to another cluster, %q", m.claim.Cluster)
	}
	return fmt.Sprintf("it is node %q of this cluster, and a node cannot be renamed", m.claim.Node)
}

// mixedClusters finds hosts of two clusters that share a name. A cluster's identity is its CA.
func (s *snapshot) mixedClusters() []Problem {
	var order []string
	hosts := map[string][]string{}
	for _, m := range s.machines {
		if m.sawCluster() && m.CA != "" {
			if hosts[m.CA] == nil {
				order = append(order, m.CA)
			}
			hosts[m.CA] = append(hosts[m.CA], m.Name)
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
		Reason: "some hosts belong to another cluster of the same name, since these have different CAs: " + strings.Join(groups, ", "),
		Remedy: "list the hosts of one cluster only",
	}}
}

// fixedChanges refuses changes to what a node is.
func (m *machine) fixedChanges() []Problem {
	const remedy = "undo the change; or remove the host with state: absent, and then add it again"
	var problems []Problem
	if m.Record.ControlPlane != m.ControlPlane {
		problems = append(problems, m.problem("a node cannot gain or lose the control-plane role", remedy))
	}
	if !m.IP.IsValid() {
		return append(problems, m.noAddress())
	}
	if m.Record.IP != m.IP {
		problems = append(problems, m.problem(fmt.Sprintf("it joined as %s, and cannot move to %s", m.Record.IP, m.IP), remedy))
	}
	return problems
}

// changedSettings refuses the changes to the spec that no step can carry out on a running cluster.
func (s *snapshot) changedSettings() []Problem {
	var problems []Problem
	var seen []string
	for _, m := range s.machines {
		if !m.joined() {
			continue
		}
		for _, field := range s.spec.Settings.changedFrom(m.Record.Settings) {
			if slices.Contains(seen, field) || s.mayChange(field) {
				continue
			}
			seen = append(seen, field)
			problem := Problem{
				Reason: field + " differs from what the cluster was made with, and Pando cannot change it on a running cluster",
				Remedy: "set it back, or make a new cluster",
			}
			if was := m.Record.Settings[field]; was != "" && !isDigest(was) {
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
	// proxyModeField is in the marks that earlier releases wrote.
	proxyModeField = "spec.network.proxyMode"
)

// mayChange reports whether a setting in a host's mark may differ from the spec after all. One of kubeadm's
// feature gates may be dropped if kubeadm removes it, since the cluster could not be upgraded otherwise.
func (s *snapshot) mayChange(field string) bool {
	gate, isGate := strings.CutPrefix(field, KubeadmGatesField+".")
	_, declared := s.spec.Settings[field]
	removed := isGate && versions.Newest().RejectsKubeadmGate(gate) != ""
	// An empty mapping of gates is recorded under the field's own name.
	return field == proxyModeField || field == KubeadmGatesField || removed && !declared
}
