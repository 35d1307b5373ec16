package cluster

import (
	"fmt"
	"strings"
	"testing"
)

// requestReboots does what the command does before a run: it selects every host that no earlier run has recorded.
func (w *world) requestReboots() {
	w.op.Reboot = Reboots{}
	for name, host := range w.hosts {
		boot, recorded := w.reboots[name]
		if w.op.Reboot[name] = boot; !recorded {
			w.op.Reboot[name] = host.Facts.BootID
		}
	}
}

func TestAKilledRebootIsFinishedAndRebootsNoHostTwice(t *testing.T) {
	for seed := range uint64(200) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			roles := []string{"c", "cw", "cccwww", "cceeew"}[seed%4]
			w, spec := newWorld(t, seed, len(roles)), specOf(roles)
			spec.MaxUnavailable = 1 + w.rand.IntN(2)
			w.converge(spec, map[Action]int{})
			for finished := false; !finished; {
				w.requestReboots()
				// A kill after the record has been deleted is one after the end.
				finished = len(w.run(spec, func() bool { return w.reboots != nil && w.rand.IntN(8) == 0 })) == 0
				for len(w.tasks) > 0 {
					w.advance()
				}
			}
			w.op.Reboot = nil
			if w.converge(spec, map[Action]int{}); len(w.taken) > 0 {
				w.fail("it left %s", outline(w.taken))
			}
			for name, host := range w.hosts {
				if host.rebooted != 1 {
					w.fail("%s was rebooted %d times", name, host.rebooted)
				}
			}
		})
	}
}

func TestAHostThatAlwaysAsksIsRebootedOnce(t *testing.T) {
	w, spec := newWorld(t, 1, 2), specOf("cw")
	spec.RebootIfNeeded = true
	w.hosts["h1"].RebootError = "no dnf plugin"
	w.converge(spec, map[Action]int{})
	h := w.hosts["h2"]
	h.RebootRequired, h.alwaysAsks = true, true
	w.converge(spec, map[Action]int{})
	notes := fmt.Sprint(Preview(spec, w.op, w.observe(spec)).Warnings)
	if h.rebooted != 1 || !strings.Contains(notes, "h2: it still asks") || !strings.Contains(notes, "no dnf plugin") {
		t.Errorf("it was rebooted %d times, with the notes %s", h.rebooted, notes)
	}
}

func TestNoHostIsRebootedWhileTheNetworkOfAnotherStarts(t *testing.T) {
	s := running(t, "cww")
	s.State.Reboots = Reboots{"h2": "earlier", "h3": ""}
	for host, want := range map[string]string{"h2": "", "h3": "reboot h3!~"} {
		s.State.Network.NotReady = []Problem{{Host: host, Reason: "a pod is not ready"}}
		if got := outline(Decide(s.Spec, s.op, s.State).Steps); got != want {
			t.Errorf("with a pod on %s it takes %q, want %q", host, got, want)
		}
	}
}

func TestRebootPlans(t *testing.T) {
	all := Reboots{"h1": "", "h2": "", "h3": "", "h4": ""}
	for name, tt := range map[string]struct {
		change         func(*fixture)
		steps, blocker string
	}{
		"control planes go first": {change: func(s *fixture) { s.op.Reboot = all },
			steps: "record-reboots h2, reboot h2!~, reboot h3!~, reboot h4!~, reboot h1!~, record-reboots h2"},
		"apply finishes an interrupted run, from the cordoned node": {change: func(s *fixture) {
			s.State.Reboots = Reboots{"h1": "", "h2": "", "h3": "earlier"}
			s.node("h1", func(n *Node) { n.Cordoned = true })
		}, steps: "reboot h1!~, reboot h2!~, record-reboots h2"},
		"a host that asks is left alone by default": {change: func(s *fixture) {
			s.host("h1", func(h *HostState) { h.RebootRequired = true })
		}},
		"a host that is down blocks it": {change: func(s *fixture) { s.op.Reboot = all; s.powerOff("h1") },
			blocker: "no host is rebooted while h1 does not answer"},
		"but not a plain apply": {change: func(s *fixture) { s.State.Reboots = all; s.powerOff("h1") }},
	} {
		t.Run(name, func(t *testing.T) {
			s := running(t, "wccc")
			tt.change(s)
			plan := Preview(s.Spec, s.op, s.State)
			blockers := fmt.Sprint(plan.Blockers)
			if got := outline(plan.Steps); got != tt.steps || !strings.Contains(blockers, tt.blocker) ||
				tt.blocker == "" && len(plan.Blockers) > 0 {
				t.Errorf("got %q and %s, want %q and %q", got, blockers, tt.steps, tt.blocker)
			}
		})
	}
}
