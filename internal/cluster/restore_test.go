package cluster

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"testing"
)

// simBackup is what a backup of the simulated world holds.
type simBackup struct {
	ca    string
	nodes map[string]Node
}

func (w *world) takeBackup() *RestoreRequest {
	w.backup = simBackup{w.hosts["h1"].CA, maps.Clone(w.nodes)}
	return &RestoreRequest{CA: w.backup.ca, Nodes: slices.Collect(maps.Keys(w.nodes))}
}

func (w *world) restoreActs(step Step, register, label act) []act {
	h := w.hosts[step.Host]
	if step.Action == SetAside {
		return []act{
			inUnit(func() { h.kubelet, h.etcd, h.StoppedServices = false, 0, []string{"containerd"} }),
			inUnit(func() {
				h.CA, h.Subnet, h.Routes, h.StoppedServices, h.Revisions = "", netip.Prefix{}, "", nil, nil
				h.servers, h.restarting, h.apiStopped, h.Update = "", false, false, UpdateInProgress{}
			}),
			inUnit(func() { h.Record = step.Record }),
		}
	}
	for name, other := range w.hosts {
		if other.etcd != 0 && !other.off {
			w.fail("%s began while the old etcd runs on %s", step, name)
		}
	}
	intent := step.Record
	intent.Phase = Initializing
	w.serial++
	member := Member{ID: uint64(w.serial), Name: step.Host, IP: h.IP}
	return []act{
		local(func() { h.Record = intent }),
		local(func() { h.CA, h.keys = w.backup.ca, nil }),
		inUnit(func() { w.members, w.nodes, h.etcd = []Member{member}, maps.Clone(w.backup.nodes), member.ID }),
		register,
		inUnit(func() { h.Record, h.Staged, h.Revisions = step.Record, step.Version, step.Revisions }),
		label,
	}
}

// TestAnyRestoreConverges breaks control planes at random, and kills restores at random points. In between someone
// runs a plain apply, which must not create a new cluster.
func TestAnyRestoreConverges(t *testing.T) {
	for seed := range uint64(300) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			roles := []string{"c", "cw", "ccc", "cccww", "ce", "cceeew"}[seed%6]
			w, spec, seen := newWorld(t, seed, len(roles)), specOf(roles), map[Action]int{}
			w.converge(spec, seen)
			w.op.Restore = w.takeBackup()
			// With no host left that knew the cluster, nothing could tell a plain apply that it existed.
			for _, name := range w.order[btoi(!strings.Contains(roles, "w")):len(strings.TrimRight(roles, "w"))] {
				if w.rand.IntN(2) == 0 {
					*w.hosts[name] = simHost{HostState: bareHost(w.hosts[name].IP)}
				}
			}
			for attempt := range w.rand.IntN(4) {
				w.op.Restore.ID = fmt.Sprint("attempt ", attempt)
				w.run(spec, w.disturb)
				w.reboot()
				if plan := Preview(spec, Operation{}, w.observe(spec)); len(w.tasks) == 0 &&
					strings.Contains(outline(plan.Steps), "init ") {
					w.fail("a plain apply would %s", outline(plan.Steps))
				}
			}
			w.op.Restore.ID = "last"
			w.converge(spec, seen)
			w.op = Operation{}
			w.converge(spec, seen)
			if seen[Restore] != 1 || seen[Init] != 1 || w.hosts["h1"].CA != w.backup.ca {
				w.fail("the undisturbed runs took %v", seen)
			}
		})
	}
}

func TestPlanOfARestore(t *testing.T) {
	for _, c := range []struct {
		name           string
		change         func(*fixture)
		steps, blocker string
	}{
		{name: "in place", change: func(*fixture) {},
			steps: "set-aside h1!, set-aside h2!, restore h1!, delete-node h2!, join-control-plane h2, route h1, " +
				"route h2, route h3"},
		{name: "a dead worker does not stand in the way", change: func(s *fixture) {
			s.wipe("h1")
			s.wipe("h2")
			s.powerOff("h3")
		},
			steps: "install h1, restore h1!, delete-node h2!, install h2, join-control-plane h2, route h1, route h2"},
		{name: "a control plane that may be running", change: func(s *fixture) {
			s.powerOff("h2")
		}, blocker: "make sure that it stays off"},
		{name: "back to before an upgrade", change: func(s *fixture) {
			s.Version = "v1.33.4"
		}, blocker: "the kubelet on h3 is newer"},
		{name: "another cluster's backup", change: func(s *fixture) {
			s.op.Restore.CA = "other"
		}, blocker: "of another cluster"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := running(t, "ccw")
			s.op.Restore = &RestoreRequest{ID: "1", CA: s.State.Hosts["h1"].CA, Nodes: []string{"h1", "h2", "h3"}}
			c.change(s)
			plan := Preview(s.Spec, s.op, s.State)
			if got := outline(plan.Steps); got != c.steps || !strings.Contains(fmt.Sprint(plan.Blockers), c.blocker) ||
				(c.blocker == "") != (len(plan.Blockers) == 0) {
				t.Errorf("got %s\nblocked by %v", got, plan.Blockers)
			}
		})
	}
}
