package cluster

import (
	"time"

	"github.com/pando-k8s/pando/internal/text/shorten"

	"k8s.io/apimachinery/pkg/util/version"
)

// The actions of a restore. It empties every control plane and brings one back from the backup.
// To the rest of the engine the others then look like wiped hosts, which it joins afresh.
const (
	SetAside Action = "set-aside" // take a control plane out of the cluster, keeping its etcd data
	Restore  Action = "restore"   // as Init, with the backup's keys and data
)

// restoring reports whether a restore is asked for and has not brought a control plane back yet.
func (s *snapshot) restoring() bool {
	done := func(m *machine) bool { return m.joined() && m.Record.Restore == s.op.Restore.ID }
	return s.op.Restore != nil && (s.running[Restore] || !s.any(done))
}

// neededForRestore refuses to restore beside a control plane that may still be running the old cluster.
func (m *machine) neededForRestore() []Problem {
	switch {
	case m.Reach == Refused && m.wanted():
		return []Problem{m.problem(m.Error, "")}
	case m.ControlPlane && m.wanted():
		return []Problem{m.problem(m.Error, "bring it back; or make sure that it stays off, and mark it state: absent")}
	}
	return nil
}

// newerWorkers refuses to go back to a version that a worker has left behind. Control planes are installed anew.
func (s *snapshot) newerWorkers() []Problem {
	newer := s.names(func(m *machine) bool {
		has, err := version.ParseSemantic(m.Revisions[Kubelet][VersionKey])
		return m.joined() && !m.Record.ControlPlane && err == nil && has.GreaterThan(version.MustParseSemantic(s.spec.Version))
	})
	if len(newer) == 0 {
		return nil
	}
	return []Problem{{
		Reason: "the kubelet on " + shorten.List(newer) + " is newer than the backup's " + s.spec.Version + ", and cannot be downgraded",
		Remedy: "remove those hosts with state: absent, or wipe them, before the restore; they can then join afresh",
	}}
}

func (s *snapshot) restore() Decision {
	var d Decision
	wanted := s.op.Restore
	if others := s.names(func(m *machine) bool { return m.sawCluster() && m.CA != "" && m.CA != wanted.CA }); len(others) > 0 {
		d.Blockers = append(d.Blockers, Problem{
			Reason: "the backup is of another cluster: its CA is not the one on " + shorten.List(others),
			Remedy: "use a backup of this cluster; or, to replace the cluster, run `pando cluster delete` first",
		})
		return d
	}
	if s.running[Restore] {
		return d
	}
	for _, m := range s.machines {
		if m.reached() && m.Record.ControlPlane && !m.busy() {
			step := m.step(SetAside, "a backup takes the place of its etcd data, which is kept in "+m.Record.EtcdDir)
			step.Destroys = "its containers, with their emptyDir volumes"
			step.Record = HostRecord{Format: HostRecordFormat, Cluster: s.spec.Name, Node: m.Name, Phase: Reserved, Restore: wanted.ID}
			d.Steps = append(d.Steps, step)
		}
	}
	if len(d.Steps) > 0 || s.any(func(m *machine) bool { return m.Record.ControlPlane && m.busy() }) {
		return d
	}
	founder := s.founder()
	if founder.busy() {
		return d
	}
	step := s.install(founder)
	if s.installed(founder) {
		step = s.enter(founder, Restore, "from the backup of "+wanted.Taken.UTC().Format(time.RFC3339))
		step.Destroys, step.RestoredNodes, step.Revisions = "all changes to the cluster since then", s.restoredNodes(), s.spec.Revisions
	}
	step.Record.Restore = wanted.ID
	return Decision{Steps: []Step{step}}
}

// restoredNodes foresees the Nodes in the backup. Those of running hosts are taken to be as they should.
func (s *snapshot) restoredNodes() map[string]Node {
	had := map[string]bool{}
	for _, name := range s.op.Restore.Nodes {
		had[name] = true
	}
	nodes := map[string]Node{}
	for _, m := range s.machines {
		if had[m.Name] {
			nodes[m.Name] = Node{
				IP: m.address(), PodCIDR: m.Subnet, ControlPlane: m.ControlPlane, Version: s.spec.Version,
				Labels: m.Labels, Taints: m.Taints, Managed: m.ManagedLabels(),
			}
		}
	}
	return nodes
}

func (s *State) setAside(host *HostState, step Step) {
	host.vacate(step.Record)
	host.StoppedServices, s.Available, s.Members = nil, false, nil
}

func (s *State) restore(host *HostState, step Step) {
	s.Nodes, s.Members, s.Addons = cloneMap(step.RestoredNodes), nil, map[string]AddonState{}
	s.Available, s.Revisions = true, step.Revisions
	s.enter(host, step)
}
