package cluster

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

// TestEtcdMovesWithoutAnOutage moves the members out and back, and kills runs at random points.
// After every act some API server has to serve.
func TestEtcdMovesWithoutAnOutage(t *testing.T) {
	for seed := range uint64(100) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			roles := []string{"cc", "cccw"}[seed%2]
			w, spec, seen := newWorld(t, seed, len(roles)+3), specOf(roles), map[Action]int{}
			w.converge(spec, seen)
			move := func() {
				for range 4 {
					w.run(spec, func() bool {
						if !slices.ContainsFunc(w.order, w.serving) {
							w.fail("no API server serves")
						}
						return w.rand.IntN(20) == 0
					})
				}
				w.converge(spec, seen)
			}
			for range 1 + w.rand.IntN(3) {
				spec.Hosts = append(spec.Hosts, hostSpec(len(spec.Hosts)+1, 'e'))
			}
			move()
			for i := range spec.Hosts[len(roles):] {
				spec.Hosts[len(roles)+i].State = v1alpha1.StateAbsent
			}
			move()
		})
	}
}

func TestPlansForEtcd(t *testing.T) {
	add := func(roles string) func(*fixture) {
		return func(s *fixture) {
			for _, role := range roles {
				s.add(role)
			}
		}
	}
	for name, tt := range map[string]struct {
		roles  string
		change func(*fixture)
		// steps leaves out those that every node needs. says is part of a blocker or a warning.
		steps, says string
	}{
		"nothing changes for a cluster with hosts of its own": {roles: "cceee", change: func(*fixture) {}},
		"a new cluster's other control planes wait for the members": {roles: "cce",
			change: func(s *fixture) { s.State = bareHosts(s.Spec) },
			steps: "init h1, join-worker h3, add-member h3, join-control-plane h2, update-control-plane h1~, " +
				"remove-member h1, clear-etcd h1"},
		"out": {roles: "cc", change: add("ee"),
			steps: "join-worker h3, join-worker h4, add-member h3, add-member h4, update-control-plane h1~, " +
				"update-control-plane h2~, remove-member h1, clear-etcd h1, remove-member h2, clear-etcd h2"},
		"fewer members than before need consent": {roles: "cc", change: add("e"), says: "etcd runs only on h3",
			steps: "join-worker h3, add-member h3, update-control-plane h1~, update-control-plane h2~, " +
				"remove-member h1!, clear-etcd h1, remove-member h2, clear-etcd h2"},
		"back": {roles: "ce", change: func(s *fixture) { s.remove(2) }, says: "the API is away",
			steps: "add-member h1, update-control-plane h1~, drain h2!, remove-member h2!, reset h2!, delete-node h2!"},
		"not onto other data": {roles: "ce", says: "that is not a member's", change: func(s *fixture) {
			s.remove(2)
			s.host("h1", func(h *HostState) { h.Facts.ConflictingPaths = []string{s.EtcdDir} })
		}},
		"a dead host is replaced": {roles: "ceee",
			change: func(s *fixture) { s.powerOff("h4"); s.remove(4); s.add('e') },
			steps:  "remove-member h4!, delete-node h4!, join-worker h5, add-member h5, update-control-plane h1~"},
		"lost data restarts no API server": {roles: "ceee", change: func(s *fixture) {
			lost := s.State.Hosts["h4"]
			lost.EtcdLost = true
			s.replace("h4", lost)
		}, steps: "remove-member h4!, clear-etcd h4!, add-member h4"},
		"an upgrade begins with a snapshot and etcd": {roles: "ce", change: func(s *fixture) {
			s.setVersion("v1.34.4")
		},
			steps: "snapshot h2, update-control-plane h2~, update-control-plane h1~, publish h1, update-node h1!~, " +
				"update-node h2!~, roll-out h1~, roll-out h1~"},
		"a majority is down": {roles: "cceee", says: "a majority of etcd's members must be up: bring back h3, h4",
			change: func(s *fixture) { s.powerOff("h3"); s.powerOff("h4"); s.State.Available = false }},
		"its hosts were dropped from the spec": {roles: "ce", says: "list etcd's hosts in spec.hosts",
			change: func(s *fixture) { s.Hosts, s.State.Available = s.Hosts[:1], false }},
		"a full etcd needs no API": {roles: "ce", steps: "compact-etcd h2",
			change: func(s *fixture) { s.State.EtcdFull, s.State.Available = true, false }},
		"a new quota comes first": {roles: "cee", change: func(s *fixture) {
			s.State.EtcdFull = true
			s.set(Etcd, etcdQuotaFlag, "4294967296")
		}, steps: "update-control-plane h2~, update-control-plane h3~, compact-etcd h2"},
		"nearly full": {roles: "c", says: "more than 80% of its quota of 2048 MiB",
			change: func(s *fixture) { s.State.Members[0].SizeBytes = 1700 << 20 }},
		"full": {roles: "c", steps: "compact-etcd h1", says: "[etcd's database is full, and refuses writes; apply",
			change: func(s *fixture) { s.State.EtcdFull, s.State.Members[0].SizeBytes = true, 2<<30 }},
		"a quota that the data does not fit in": {roles: "c", says: "would refuse writes with a quota of 8000 bytes",
			change: func(s *fixture) { s.State.Members[0].SizeBytes = 5 << 20; s.set(Etcd, etcdQuotaFlag, "8000") }},
		"nor may a larger quota be dropped": {roles: "c", says: "takes 3072 MiB, and would refuse writes",
			change: func(s *fixture) {
				s.State.Members[0].Database = Database{SizeBytes: 3 << 30, QuotaBytes: 8 << 30}
				s.host("h1", func(h *HostState) {
					h.Revisions = h.Revisions.with(Revisions{Etcd: {etcdQuotaFlag: "8589934592"}})
				})
			}},
		"a lower quota that is enough": {roles: "c", steps: "update-control-plane h1~",
			change: func(s *fixture) { s.State.Members[0].SizeBytes = 5 << 20; s.set(Etcd, etcdQuotaFlag, "80000000") }},
		"two members":  {roles: "cee", change: func(*fixture) {}, says: "the API stops whenever one such host does"},
		"four members": {roles: "ceeee", change: func(*fixture) {}, says: "with 4 members than with one fewer"},
		"members are deleted last": {roles: "ewc", change: func(s *fixture) { s.op.Delete = true },
			steps: "reset h2!, reset h1!, reset h3!"},
	} {
		t.Run(name, func(t *testing.T) {
			s := running(t, tt.roles)
			tt.change(s)
			plan := Preview(s.Spec, s.op, s.State)
			steps := outline(slices.DeleteFunc(plan.Steps, func(s Step) bool {
				return s.Action == Install || s.Action == UpdateRoutes || s.Action == StageArtifacts
			}))
			says := fmt.Sprint(plan.Blockers, plan.Warnings)
			if steps != tt.steps || !strings.Contains(says, tt.says) || tt.steps != "" && len(plan.Blockers) > 0 {
				t.Errorf("got %q and %s, want %q and %q", steps, says, tt.steps, tt.says)
			}
		})
	}
}

func TestTheOperatorMovesAndCompactsEtcd(t *testing.T) {
	s := running(t, "ccc")
	s.add('e')
	d := Reconcile(s.Spec, s.op, s.State, OperatorState{Established: true})
	if steps := outline(d.Plan.Steps); !strings.Contains(steps, "remove-member h1!") || len(d.Plan.Blockers) > 0 {
		t.Errorf("it plans %s, and is blocked by %v", steps, d.Plan.Blockers)
	}

	s = running(t, "ccc")
	s.State.EtcdFull, s.State.Available = true, false
	for _, h := range s.Hosts {
		s.host(h.Name, func(h *HostState) { h.APIServerReady = false })
	}
	d = Reconcile(s.Spec, s.op, s.State, OperatorState{Established: true, Applied: true})
	if steps := outline(d.Plan.Steps); steps != "compact-etcd h1" || len(d.Plan.Blockers) > 0 {
		t.Errorf("it plans %s, and is blocked by %v", steps, d.Plan.Blockers)
	}
}
