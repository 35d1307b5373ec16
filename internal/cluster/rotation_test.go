package cluster

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

func encryptedCluster(t testing.TB, seed uint64, roles string, spareHosts int) (*world, Spec) {
	w, spec := newWorld(t, seed, len(roles)+spareHosts), specOf(roles)
	spec.setEncryption(true)
	w.converge(spec, map[Action]int{})
	return w, spec
}

// interruptRotation runs a rotation until some host has done the action, or until it is disturbed.
func (w *world) interruptRotation(spec Spec, kind RotationKind, after Action) {
	w.op.Rotate = NextRotation(spec, w.observe(spec), kind)
	w.run(spec, func() bool {
		if after == "" {
			return w.rand.IntN(3) == 0 && w.disturb()
		}
		return slices.ContainsFunc(w.inUse(), func(h *simHost) bool { return h.Record.Rotation.Done == after })
	})
	w.op.Rotate = RotationRequest{}
}

// TestAnyRotationConverges interrupts rotations at random, changes the cluster meanwhile, and leaves the rest to plain
// runs. The world fails the test at any step that would cut a host off, or lose a Secret.
func TestAnyRotationConverges(t *testing.T) {
	seen := map[Action]int{}
	for seed := range uint64(100) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			roles := []string{"cw", "ccw", "cccww", "cceeew"}[seed%4]
			w, spec := encryptedCluster(t, seed, roles, 3)
			for range 3 {
				kind := rotationKinds[w.rand.IntN(len(rotationKinds))]
				before := w.hosts["h1"].keys[kind].uses
				w.interruptRotation(spec, kind, "")
				w.reboot()
				began := slices.ContainsFunc(w.inUse(), func(h *simHost) bool { return h.Record.Rotation.Kind != "" })
				last := &spec.Hosts[len(roles)-1]
				switch w.rand.IntN(4) {
				case 0:
					spec.Hosts = append(spec.Hosts, hostSpec(len(spec.Hosts)+1, rune("cw"[w.rand.IntN(2)])))
				case 1:
					spec.setVersion(fmt.Sprint("v1.34.", 4+w.serial))
				case 2:
					w.powerOff(last.Name)
					last.State = v1alpha1.StateAbsent
				}
				w.run(spec, w.disturb)
				w.reboot()
				w.hosts[last.Name].off = !present(*last)
				w.converge(spec, seen)
				w.reboot()
				spec.Hosts[len(roles)-1].State = v1alpha1.StatePresent // it has missed the rest of the rotation
				w.converge(spec, seen)
				if began && w.hosts["h1"].keys[kind].uses == before {
					w.fail("the rotation of the %s was undone", kind)
				}
			}
		})
	}
	for _, action := range rotationActions[1:] {
		if allSeeds := seen[JoinWorker] > 10; allSeeds && seen[action] == 0 {
			t.Errorf("no plain run took %s", action)
		}
	}
}

func TestABackupFromBeforeARotationRestores(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			w, spec := encryptedCluster(t, seed, []string{"cw", "cccww", "ceeew"}[seed%3], 0)
			kind, seen := []RotationKind{CARotation, ServiceAccountKeyRotation}[seed%2], map[Action]int{}
			backup := w.takeBackup()
			if w.op.Rotate = NextRotation(spec, w.observe(spec), kind); seed%5 == 0 {
				w.interruptRotation(spec, kind, DropOldKey)
			} else {
				w.converge(spec, seen)
			}
			w.op, backup.ID = Operation{Restore: backup}, "restore"
			if plan := Preview(spec, w.op, w.observe(spec)); seed%5 != 0 &&
				!strings.Contains(fmt.Sprint(plan.Warnings), "is valid again") {
				w.fail("the plan warns only of %v", plan.Warnings)
			}
			w.converge(spec, seen)
			for _, h := range w.inUse() {
				if h.CA != backup.CA || h.keys[kind].uses != 0 || seen[SyncCredentials] == 0 {
					w.fail("%s ends with %q and %+v, after %v", h.Record.Node, h.CA, h.keys, seen)
				}
			}
		})
	}
}

func TestPlanOfARotation(t *testing.T) {
	for _, c := range []struct {
		name           string
		kind           RotationKind
		change         func(*fixture)
		steps, blocker string
	}{
		{name: "the CAs", kind: CARotation,
			steps: "begin-rotation h1!, trust-new h1~, trust-new h2~, trust-new h3~, publish-ca h1, use-new h1~, " +
				"use-new h2~, use-new h3~, drop-old h3~, drop-old h1~, drop-old h2~, finish-rotation h1, " +
				"finish-rotation h2"},
		{name: "the key for Secrets, which no worker has", kind: EncryptionKeyRotation,
			change: func(s *fixture) { s.powerOff("h3") },
			steps: "begin-rotation h1!, trust-new h1~, trust-new h2~, use-new h1~, use-new h2~, rewrite-secrets h1, " +
				"drop-old h1~, drop-old h2~, finish-rotation h1, finish-rotation h2"},
		{name: "the key for tokens", kind: ServiceAccountKeyRotation,
			steps: "begin-rotation h1!, trust-new h1~, trust-new h2~, use-new h1~, use-new h2~, rewrite-secrets h1, " +
				"refresh-tokens h1~, refresh-tokens h2~, refresh-tokens h3~, await-clients h1, drop-old h1~, " +
				"drop-old h2~, finish-rotation h1, finish-rotation h2"},
		{name: "a worker that is down blocks the last phase", kind: CARotation,
			change:  func(s *fixture) { s.powerOff("h3") },
			steps:   "begin-rotation h1!, trust-new h1~, trust-new h2~, publish-ca h1, use-new h1~, use-new h2~",
			blocker: "h3: the rotation of the CAs cannot drop the old key while it does not answer"},
		{name: "so does a Node that the spec lacks", kind: CARotation,
			change:  func(s *fixture) { s.State.Nodes["stray"] = s.State.Nodes["h3"] },
			blocker: "stray: the rotation of the CAs would cut it off"},
		{name: "a control plane that is down blocks all", kind: EncryptionKeyRotation,
			change:  func(s *fixture) { s.powerOff("h2") },
			blocker: "h2: the rotation of the encryption key cannot go on"},
		{name: "the user's own key", kind: ServiceAccountKeyRotation, change: func(s *fixture) {
			s.set(APIServer, "--service-account-key-file", "/keys")
		}, blocker: "the spec sets --service-account-key-file of kube-apiserver"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w, spec := encryptedCluster(t, 1, "ccw", 0)
			s := &fixture{Spec: spec, State: w.observe(spec)}
			if c.change != nil {
				c.change(s)
			}
			s.op.Rotate = NextRotation(s.Spec, s.State, c.kind)
			plan := Preview(s.Spec, s.op, s.State)
			if got := outline(plan.Steps); c.steps != "" && got != c.steps ||
				!strings.Contains(fmt.Sprint(plan.Blockers), c.blocker) || (c.blocker == "") != (plan.Blockers == nil) {
				t.Errorf("got %s\nblocked by %v", got, plan.Blockers)
			}
		})
	}
}

func TestEncryptionIsSwitchedOnButNotOff(t *testing.T) {
	w, spec := newWorld(t, 1, 3), specOf("ccw")
	spec.setEncryption(false)
	w.converge(spec, map[Action]int{})
	off, rotate := spec, Operation{Rotate: RotationRequest{Kind: EncryptionKeyRotation, Number: 1}}
	if got := fmt.Sprint(Preview(spec, rotate, w.observe(spec)).Blockers); !strings.Contains(got, "no key to rotate") {
		t.Errorf("a rotation without a key is blocked by %s", got)
	}
	spec.setEncryption(true)
	const want = "begin-rotation h1, trust-new h1, trust-new h2, update-control-plane h1~, update-control-plane h2~, " +
		"use-new h1~, use-new h2~, rewrite-secrets h1, drop-old h1~, drop-old h2~, finish-rotation h1, " +
		"finish-rotation h2"
	if got := outline(Preview(spec, Operation{}, w.observe(spec)).Steps); got != want {
		t.Errorf("got %s", got)
	}
	w.run(spec, func() bool { return w.hosts["h1"].Record.Rotation.Done != "" })
	if got := fmt.Sprint(Preview(off, Operation{}, w.observe(off)).Blockers); !strings.Contains(got, EncryptionField) {
		t.Errorf("going back halfway is blocked by %s", got)
	}
}

// The operator treats an unhealthy node as unreachable, but must not do so with one that a rotation has stopped.
func TestTheOperatorFinishesARotation(t *testing.T) {
	w, spec := encryptedCluster(t, 1, "cccw", 0)
	w.op.Rotate = NextRotation(spec, w.observe(spec), CARotation)
	w.run(spec, func() bool {
		cut := w.hosts["h2"].apiStopped && w.hosts["h2"].Record.Rotation.Started == UseNewKey
		if cut {
			w.powerOff("h2")
		}
		return cut
	})
	w.reboot()
	d := Reconcile(spec, Operation{Unattended: true}, w.observe(spec), OperatorState{Established: true, Applied: true})
	if got := outline(d.Plan.Steps); !strings.HasPrefix(got, "use-new h2~, use-new h3~") || d.Healing.Step != nil ||
		!strings.HasSuffix(got, "finish-rotation h3") || len(d.Plan.Blockers)+len(d.Skipped) > 0 {
		t.Errorf("got %s, and %+v", got, d)
	}
}

func TestARecordKeepsFormat1UntilItNeedsMore(t *testing.T) {
	w, spec := encryptedCluster(t, 1, "cw", 0)
	formats := func() string {
		found := map[int]bool{}
		for _, h := range w.hosts {
			var stored HostRecord
			if data, err := json.Marshal(h.Record); err != nil || json.Unmarshal(data, &stored) != nil {
				t.Fatal(err, string(data))
			}
			found[stored.Format] = true
		}
		return fmt.Sprint(slices.Sorted(maps.Keys(found)))
	}
	before, id := formats(), w.hosts["h1"].ClusterID()
	w.op.Rotate = NextRotation(spec, w.observe(spec), CARotation)
	w.converge(spec, map[Action]int{})
	if h := w.hosts["h2"]; before != "[1]" || formats() != "[2]" || h.ClusterID() != id || h.CA == id {
		t.Errorf("formats %s became %s, and cluster %q became %q with the CA %q", before, formats(), id,
			h.ClusterID(), h.CA)
	}
}

func TestWhichKubeconfigsAreCurrent(t *testing.T) {
	rotating := HostRecord{Rotation: Rotation{Kind: CARotation}}
	for _, c := range []struct {
		controlPlane HostState
		cas          string
		want         bool
	}{
		{HostState{CA: "old"}, "old", true},
		{HostState{CA: "old"}, "", false},
		{HostState{CA: "new", Record: rotating}, "old new", false},
		{HostState{CA: "new", Record: rotating}, "new old", true},
		{HostState{CA: "new"}, "new old", false},
		{HostState{CA: "new"}, "old", false},
	} {
		if got := c.controlPlane.IssuesUnder(strings.Fields(c.cas)); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestWhatARotationWarnsOf(t *testing.T) {
	for _, c := range []struct {
		roles string
		// Without a kind, encryption is switched on.
		kind RotationKind
		want []string
	}{
		{"cw", ServiceAccountKeyRotation, []string{"its only server restarts"}},
		{"cc", ServiceAccountKeyRotation, nil},
		{"cc", CARotation, []string{"get new kubeconfigs", "fewer than three members"}},
		{"ccc", CARotation, []string{"get new kubeconfigs"}},
		{"c", "", []string{"cannot be switched off again", "its only server restarts"}},
	} {
		w, spec := newWorld(t, 1, len(c.roles)), specOf(c.roles)
		spec.setEncryption(c.kind != "")
		w.converge(spec, map[Action]int{})
		spec.setEncryption(true)
		got := Preview(spec, Operation{Rotate: RotationRequest{Kind: c.kind, Number: 1}}, w.observe(spec)).Warnings
		says := func(p Problem, want string) bool { return strings.Contains(p.String(), want) }
		if !slices.EqualFunc(got, c.want, says) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestAKubeconfigThatMayNotWorkGetsAWarning(t *testing.T) {
	w, spec := encryptedCluster(t, 1, "cw", 0)
	check := func(want string) {
		t.Helper()
		got := KubeconfigWarnings(spec, State{Hosts: w.observe(spec).Hosts})
		if !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("got %v, want %q", got, want)
		}
	}
	check("[]")
	w.interruptRotation(spec, CARotation, TrustNewKey)
	check("may stop working")
	w.converge(spec, map[Action]int{})
	spec.setEndpoint("api.example:6443")
	check("not the cluster's endpoint yet")
	w.converge(spec, map[Action]int{})
	check("[]")
}
