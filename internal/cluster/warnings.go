package cluster

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster/versions"
)

// warnings lists what the user should know, although it stops nothing.
func warnings(s *snapshot) []Problem {
	if s.op.Delete {
		return slices.Concat(caWarnings(s), skippedHostWarnings(s))
	}
	_, ports := blockedPorts(s)
	all := slices.Concat(caWarnings(s), s.spec.WarningsAt(s.state.Now), upgradeWarnings(s), programWarnings(s),
		etcdWarnings(s), rebootWarnings(s), ports, newHostWarnings(s), skippedHostWarnings(s))
	if LacksCloudController(s.spec, s.state) {
		all = append(all, Problem{
			Reason: "the spec brings no cloud controller manager, and nodes take no pods until one initializes them",
			Remedy: "put its manifests under spec.addons, or apply them yourself",
		})
	}
	all = slices.Concat(all, networkWarnings(s), endpointWarnings(s), rotationWarnings(s))
	if !s.podNetwork {
		all = append(all, Problem{
			Reason: "the spec brings no pod network, and nodes are not Ready without one",
			Remedy: "put a CNI's manifests under spec.addons, or apply them yourself",
		})
	}
	return all
}

// WarningsAt lists the warnings that follow from the spec alone.
func (s Spec) WarningsAt(now time.Time) []Problem {
	all := slices.Clone(s.Warnings)
	if release, supported := versions.Lookup(s.Version); supported && release.Ended(now) {
		all = append(all, Problem{
			Reason: fmt.Sprintf("Kubernetes %s reached its end of life on %s, and gets no security fixes",
				release, release.EndOfLife),
			Remedy: "upgrade, one minor version at a time",
		})
	}
	return all
}

// caWarnings warns of a CA that the next certificates would outlive.
func caWarnings(s *snapshot) []Problem {
	for _, h := range s.hosts {
		if ca, soon := expiresBy(h, CACertificate, s.state.Now.Add(s.spec.CertificateLife)); soon {
			const remedy = "run `pando cluster rotate ca`, or renew it by hand before then"
			return []Problem{h.problem(ca.describeExpiry(s.state.Now), remedy)}
		}
	}
	return nil
}

// skippedHostWarnings names the hosts and Nodes that the run does not touch.
func skippedHostWarnings(s *snapshot) (all []Problem) {
	for _, h := range s.hosts {
		switch {
		case h.Reach == Unreachable && h.wanted() && h.node != nil && !s.op.Delete:
			all = append(all, h.problem("left as it is: "+h.Error,
				"apply again when it is back, or remove it with state: absent"))
		case !h.reached() && h.absent() && (h.node != nil || s.op.Delete):
			all = append(all, h.problem("cannot be reset: "+h.Error,
				"it still has the cluster's credentials, so wipe it, or run this again when it is back"))
		case h.foreign && !h.wanted():
			all = append(all, h.problem("left alone: "+describeOwner(s, h), ""))
		}
	}
	for _, name := range s.unlisted {
		const reason = "left alone: it is a node of the cluster, but not in spec.hosts"
		all = append(all, Problem{Host: name, Reason: reason, Remedy: "list it, with state: absent if it should go"})
	}
	return all
}

// upgradeWarnings says what an upgrade to the declared release puts at risk.
func upgradeWarnings(s *snapshot) (all []Problem) {
	for _, h := range s.hosts {
		from, to := h.EtcdTag, h.nextEtcdTag()
		target, upgrade := versions.EtcdUpgrade(from, to)
		if upgrade && versions.Older(from, target.Advised) && !versions.Older(from, target.Floor) {
			all = append(all, Problem{
				Reason: "etcd goes from " + from + " to " + to +
					", which can bring back members that were once removed",
				Remedy: "if this cluster has ever lost a control plane, first apply spec.etcd.version " +
					versions.ShippedEtcd(from),
			})
			break
		}
	}
	if err := s.state.RemovedAPIsError; err != "" {
		all = append(all, Problem{Reason: "it is not known whether clients call APIs that the upgrade removes: " + err})
	}
	release, _ := versions.Lookup(s.spec.Version)
	for _, api := range s.state.RemovedAPIs {
		if !versions.Older(release.String(), api.RemovedIn) {
			all = append(all, Problem{
				Reason: fmt.Sprintf("clients still call %s, which is removed in v%s", api.Resource, api.RemovedIn),
				Remedy: "move them to a newer version of that API first; " +
					"the audit log marks their requests with k8s.io/deprecated",
			})
		}
	}
	return all
}

// programWarnings warns of programs that are unsafe or out of date, and of pins that have no effect.
func programWarnings(s *snapshot) []Problem {
	var all groupedProblems
	pins, defaults := s.spec.Pins, s.spec.DefaultVersions
	for _, h := range s.hosts {
		if !h.wanted() || !h.joined() {
			continue
		}
		wanted := wantedVersions(s, h)
		for _, c := range []Component{Containerd, Runc} {
			if pins[c] == "" && versions.Older(wanted[c], defaults[c]) {
				all.add(h.Name,
					fmt.Sprintf("%s %s is older than the %s that this Pando ships", c, wanted[c], defaults[c]),
					fmt.Sprintf("to update it, set spec.components.%s or apply a newer bundle", c))
			}
		}
		for _, c := range HostPrograms() {
			bundled := h.Bundled[c]
			if pins[c] == "" && versions.Older(bundled, wanted[c]) && !strings.HasPrefix(wanted[c], bundled+".") {
				all.add(h.Name,
					fmt.Sprintf("it keeps %s %s, which is newer than the bundle's %s", c, wanted[c], bundled),
					"to go back, pin that version under spec.components")
			}
		}
		plugins, managed := wanted[CNIPlugins]
		if h.Facts.NoIptables && versions.Older(plugins, versions.SafePortmap) {
			all.add(h.Name, "without iptables, CNI plugins "+plugins+" fail a pod with a hostPort, "+
				"or send it all traffic to that port that passes through the node",
				"set spec.components.cniPlugins to "+defaults[CNIPlugins]+", and then recreate such pods")
		}
		if !managed && h.Installed != nil && pins[CNIPlugins] != "" {
			all.add(h.Name,
				"spec.components.cniPlugins has no effect, since Pando did not install the plugins there", "")
		}
	}
	return all.list()
}

// newHostWarnings warns of what may go wrong on new hosts, and cannot be tested before they are nodes.
func newHostWarnings(s *snapshot) []Problem {
	var all groupedProblems
	for _, h := range s.hosts {
		if !h.wanted() || !h.fresh() {
			continue
		}
		os := h.Facts.OS
		if _, known := os.distribution(); !known && os.ID != "" && os.whyUnsupported() == "" {
			all.add(h.Name, fmt.Sprintf("it runs %s, which Pando does not know", os), "it may work if preflight passes")
		}
		firewall := s.state.Ports.Firewalls[h.Name]
		if command, known := allowPodTraffic[firewall]; known {
			all.add(h.Name, firewall+" is active, and by default drops the traffic of pods",
				"run `"+fmt.Sprintf(command, s.spec.PodCIDR)+"` there")
		}
	}
	return all.list()
}

// allowPodTraffic has, by firewall, the command that lets a pod CIDR through.
var allowPodTraffic = map[string]string{
	"firewalld": "firewall-cmd --permanent --zone=trusted --add-source=%s && firewall-cmd --reload",
	"ufw":       "ufw allow from %[1]s && ufw route allow from %[1]s && ufw route allow to %[1]s",
}

// onlyWorkerWarnings warns of a drain whose pods have no other node to go to.
func onlyWorkerWarnings(spec Spec, steps []Step) []Problem {
	workers := slices.DeleteFunc(slices.Clone(spec.Hosts), func(h Host) bool {
		return !h.Worker || h.State == v1alpha1.StateAbsent
	})
	drained := func(s Step) bool { return s.Drains && s.Host == workers[0].Name }
	if len(workers) != 1 || !slices.ContainsFunc(steps, drained) {
		return nil
	}
	return []Problem{{
		Host: workers[0].Name,
		Reason: "it is the only worker, so its pods are down from its drain until it is back, " +
			"and a disruption budget that keeps one of them running blocks the drain",
		Remedy: "to avoid that, first give another host the worker role",
	}}
}

// pdbWarnings warns of PodDisruptionBudgets that would block the plan's drains.
func pdbWarnings(state State, steps []Step) (all []Problem) {
	if !slices.ContainsFunc(steps, func(s Step) bool { return s.Drains || s.Action == Drain }) {
		return nil
	}
	for _, name := range state.BlockingPDBs {
		all = append(all, Problem{
			Reason: "disruption budget " + name +
				" allows no eviction now, and would block the drain of a node with its pods",
			Remedy: "add a replica that can run on another node, or relax the budget",
		})
	}
	return all
}
