package cluster

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// everyHost edits the state of all hosts.
func (s *fixture) everyHost(edit func(*HostState)) {
	for name := range s.State.Hosts {
		s.host(name, edit)
	}
}

func TestProgramsAreUpdatedAlone(t *testing.T) {
	const both = "stage h1, stage h2, update-node h1%[1]s, update-node h2%[1]s"
	bundle := func(v Versions) func(*fixture) {
		return func(s *fixture) { s.everyHost(func(h *HostState) { h.Bundled = v }) }
	}
	for _, tt := range []struct {
		name           string
		change         func(*fixture)
		steps, changes string
	}{
		{"a newer Pando alone changes nothing", func(*fixture) {}, "", ""},
		{"an older bundle changes nothing", bundle(NewVersions("1.7.0", "1.1.0", "1.0.0", "2.6")), "", ""},
		{"nor does one of unknown versions", bundle(Versions{}), "", ""},
		{"a newer runc restarts nothing", bundle(NewVersions("2.1.5", "1.5.4", "1.0.0", "")), fmt.Sprintf(both, ""),
			"runc: version: 1.3.4 -> 1.5.4"},
		{"a patch of containerd needs no drain", bundle(Versions{Containerd: "2.1.9"}), fmt.Sprintf(both, "~"),
			"containerd: version: 2.1.5 -> 2.1.9"},
		{"another minor version does", bundle(Versions{Containerd: "2.3.8"}), fmt.Sprintf(both, "!~"),
			"containerd: version: 2.1.5 -> 2.3.8"},
		{"a pin may go back", func(s *fixture) {
			s.Pins = Versions{HAProxy: "3.0.1"}
		}, fmt.Sprintf(both, "~"), "haproxy: version: 3.2.9 -> 3.0.1"},
		{"a pin holds against a newer bundle", func(s *fixture) {
			s.Pins = Versions{Runc: "1.3.4"}
			bundle(Versions{Runc: "1.5.4"})(s)
		}, "", ""},
		{"a newer bundle waits for a host that is down", func(s *fixture) {
			bundle(Versions{Runc: "1.5.4"})(s)
			s.powerOff("h2")
		}, "", ""},
		{"the operator drains no node for a bundle", func(s *fixture) {
			s.op.Unattended = true
			bundle(Versions{Containerd: "2.3.8"})(s)
		}, "", ""},
		{"an interrupted update is shown as it was begun, without its bundle", func(s *fixture) {
			s.host("h2", func(h *HostState) {
				h.StagedVersions = NewVersions("2.3.8", "1.3.4", "1.8.0", "3.2.9")
				h.Update = UpdateInProgress{Version: s.Version, Components: []Component{Containerd},
					Versions: h.StagedVersions, RestartsPods: true}
			})
		}, "update-node h2!~", "containerd: version: 2.1.5 -> 2.3.8"},
		{"an interrupted update is finished", func(s *fixture) {
			s.host("h2", func(h *HostState) {
				h.Update = UpdateInProgress{Version: s.Version, Components: []Component{Runc}}
			})
		}, "update-node h2", ""},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := running(t, "cw")
			s.DefaultVersions = NewVersions("2.3.8", "1.5.4", "1.10.0", "3.2.27-alpine")
			installed := NewVersions("2.1.5", "1.3.4", "1.8.0", "3.2.9-alpine")
			s.everyHost(func(h *HostState) { h.Installed, h.StagedVersions = installed, installed })
			tt.change(s)
			plan := Preview(s.Spec, s.op, s.State)
			if got := outline(plan.Steps); got != tt.steps || len(plan.Blockers) > 0 {
				t.Fatalf("got %q and %v, want %q", got, plan.Blockers, tt.steps)
			}
			if n := len(plan.Steps); n > 0 && strings.Join(plan.Steps[n-1].Changes, "; ") != tt.changes {
				t.Errorf("the changes are %q, want %q", plan.Steps[n-1].Changes, tt.changes)
			}
		})
	}
}

func TestAnUpgradeDowngradesNoProgram(t *testing.T) {
	s := running(t, "c")
	s.DefaultVersions = NewVersions("2.3.8", "1.5.4", "1.10.0", "3.2.27")
	s.everyHost(func(h *HostState) { h.Installed = NewVersions("2.4.1", "1.3.4", "", "3.2.27") })
	s.setVersion("v1.35.12")
	want := NewVersions("2.4.1", "1.5.4", "1.10.0", "3.2.27")
	if step := Decide(s.Spec, s.op, s.State).Steps[0]; step.Action != StageArtifacts ||
		fmt.Sprint(step.Versions) != fmt.Sprint(want) {
		t.Errorf("%s stages %v, want %v", step, step.Versions, want)
	}

	// What has been staged from an offline bundle is enough to finish without it.
	s.everyHost(func(h *HostState) {
		h.Staged, h.StagedVersions = s.Version, NewVersions("2.4.1", "1.5.3", "1.9.1", "3.2.27")
	})
	if got := outline(Preview(s.Spec, s.op, s.State).Steps); strings.Contains(got, "stage") ||
		!strings.Contains(got, "update-node") {
		t.Errorf("the plan is %s", got)
	}
}

func TestAControlPlaneThatLostItsPodsToAnUpdateNeedsNoAPI(t *testing.T) {
	s := running(t, "c")
	s.State.Available = false
	s.host("h1", func(h *HostState) {
		h.APIServerReady, h.Update = false, UpdateInProgress{
			Version: s.Version, Components: []Component{Containerd}, Versions: h.Installed, RestartsPods: true,
		}
	})
	if steps := Decide(s.Spec, s.op, s.State).Steps; outline(steps) != "update-node h1~" || !steps[0].RestartsPods {
		t.Errorf("got %q", outline(steps))
	}
}

func TestOnlyANewMinorKubeletRestartsStaticPods(t *testing.T) {
	for version, want := range map[string]string{"v1.34.9": "", "v1.35.12": "h1 h2 h3"} {
		s := running(t, "cccw")
		s.setVersion(version)
		var restarted []string
		for _, step := range Preview(s.Spec, s.op, s.State).Steps {
			if step.RestartsControlPlane && slices.Contains(step.Restarts, "its static pods") {
				restarted = append(restarted, step.Host)
			}
		}
		if got := strings.Join(restarted, " "); got != want {
			t.Errorf("the kubelet of %s restarts the static pods of %q, want %q", version, got, want)
		}
	}
}
