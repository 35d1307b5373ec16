package cluster

import (
	"fmt"
	"strings"
	"testing"
)

// TestAPlanCoversWhatKilledRunsLeave holds each later preview, and each step that is taken, to the first plan.
func TestAPlanCoversWhatKilledRunsLeave(t *testing.T) {
	for seed := range uint64(100) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			const hosts = 7
			w, spec := newWorld(t, seed, hosts), specOf("c")
			spec.Addons = []Addon{{Name: "one"}, {Name: "two"}}
			w.chooseNetwork(&spec)
			for range 4 {
				w.edit(&spec, hosts)
				w.editNetwork(&spec)
				if seed%2 == 1 {
					w.editEtcd(&spec)
				}
				reviewed := Preview(spec, w.op, w.observe(spec)).WithoutDigests()
				check := func(steps []Step) {
					for _, step := range steps {
						if difference := reviewed.Uncovered(step); difference != "" {
							w.fail("%s\nthe plan was\n%s", difference, outline(reviewed.Steps))
						}
					}
				}
				for range 3 {
					w.run(spec, func() bool { return w.rand.IntN(8) == 0 })
					check(w.taken)
					for len(w.tasks) > 0 {
						w.advance()
					}
					check(Preview(spec, w.op, w.observe(spec)).Steps)
				}
				w.converge(spec, map[Action]int{})
				check(w.taken)
			}
		})
	}
}

func TestUncovered(t *testing.T) {
	reviewed := Plan{Steps: []Step{
		{Action: JoinControlPlane, Host: "h2"},
		{Action: UpdateNode, Host: "h3", Restarts: []string{"kubelet"}, Changes: []string{"a: (hidden) -> 2"}},
		{Action: ApplyAddon, Addon: "dns", Destroys: "3 objects that it no longer declares"},
	}}
	for _, tt := range []struct {
		step Step
		want string
	}{
		{Step{Action: RemoveMember, Host: "h2"}, ""},
		{Step{Action: RemoveMember, Host: "h2", Destroys: "its membership"}, "remove-member h2 is not in the plan"},
		{Step{Action: JoinControlPlane, Host: "h4"}, "join-control-plane h4 is not in the plan"},
		{Step{Action: UpdateNode, Host: "h3", Changes: []string{"a: (hidden, 12ab34) -> 2"}}, ""},
		{Step{Action: UpdateNode, Host: "h3", Changes: []string{"a: 5 -> 2"}}, "not in the plan: a: 5 -> 2"},
		{Step{Action: UpdateNode, Host: "h3", Restarts: []string{"containerd"}}, "would restart containerd"},
		{Step{Action: UpdateNode, Host: "h3", Destroys: evictedPods}, "would destroy its pods"},
		{Step{Action: ApplyAddon, Addon: "dns", Destroys: "1 object that it no longer declares"}, ""},
		{Step{Action: ApplyAddon, Addon: "dns", Destroys: "10 objects that it no longer declares"}, "destroy 10"},
	} {
		if got := reviewed.Uncovered(tt.step); !strings.Contains(got, tt.want) || (got == "") != (tt.want == "") {
			t.Errorf("%+v: got %q, want %q", tt.step, got, tt.want)
		}
	}
}
