package converge

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/resolve"
)

// timedWorld does what the engine predicts, taking time over it.
type timedWorld struct {
	mu    sync.Mutex
	state cluster.State
	done  []string
	// failing and futile are steps that return an error, and that change nothing.
	failing, futile string
	neverReady      bool
	op              cluster.Operation
}

func (w *timedWorld) Observe(context.Context) (cluster.State, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.state = cluster.Predict(w.state, cluster.Step{Action: cluster.ApplyAddon}) // a copy
	for name, node := range w.state.Nodes {
		node.Ready, node.PodCIDR = !w.neverReady, netip.PrefixFrom(node.IP, 32)
		w.state.Nodes[name] = node
	}
	return w.state, nil
}

func (w *timedWorld) Do(_ context.Context, step cluster.Step) error {
	if step.String() == w.failing {
		return errors.New("broken")
	}
	seconds := map[cluster.Action]int{cluster.Install: 10, cluster.Init: 20, cluster.JoinControlPlane: 15,
		cluster.JoinWorker: 5}
	time.Sleep(time.Duration(seconds[step.Action]) * time.Second)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.done = append(w.done, step.String()); step.String() != w.futile {
		w.state = cluster.Predict(w.state, step)
	}
	return nil
}

type silent struct{}

func (silent) Started(cluster.Step)                        {}
func (silent) Finished(cluster.Step, time.Duration, error) {}
func (silent) Waiting([]cluster.Problem)                   {}

func newTimedWorld(t *testing.T) (cluster.Spec, *timedWorld) {
	b, err := resolve.Input{File: resolve.Text{Name: "cluster.yaml", Data: []byte(`apiVersion: pando.dev/v1alpha1
kind: Cluster
metadata: {name: edge}
spec:
  version: v1.34.3
  hosts:
  - {name: h1, address: 10.0.0.1, roles: [control-plane]}
  - {name: h2, address: 10.0.0.2, roles: [control-plane]}
  - {name: h3, address: 10.0.0.3, roles: [control-plane]}
  - {name: h4, address: 10.0.0.4, roles: [worker]}`)}}.Resolve(resolve.Cluster)
	if err != nil {
		t.Fatal(err)
	}
	w := &timedWorld{state: cluster.State{Hosts: map[string]cluster.HostState{}}}
	for _, h := range b.Spec.Hosts {
		ip := netip.MustParseAddr(h.Address)
		w.state.Hosts[h.Name] = cluster.HostState{Reach: cluster.Reached, IP: ip, Facts: cluster.Facts{
			Arch: "amd64", Systemd: true, Networks: []netip.Prefix{
				netip.PrefixFrom(ip, 24),
			}, MemoryBytes: 1 << 40, DiskBytes: 1 << 40,
		}}
	}
	return b.Spec, w
}

func runOn(t *testing.T, spec cluster.Spec, w *timedWorld) error {
	return Run(t.Context(), spec, w.op, w,
		RunOptions{Consent: func(cluster.Step) bool { return false }, Timeout: time.Minute, Progress: silent{}})
}

func TestHostsOverlap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		spec, w := newTimedWorld(t)
		began := time.Now()
		// One install, the init and two joins of control planes: all else hides behind those.
		if err := runOn(t, spec, w); err != nil || time.Since(began) != time.Minute {
			t.Errorf("%v after %s: %q", err, time.Since(began), w.done)
		}
	})
}

func TestRunStops(t *testing.T) {
	tests := map[string]struct {
		prepare func(*timedWorld)
		want    string
		// last is a step that must have finished, and never one that must not have.
		last, never string
	}{
		"after a failure, once the steps under way have ended": {
			func(w *timedWorld) { w.failing = "install h4" }, "install h4: broken", "init h1", "join-control-plane h2"},
		"at a step that has no effect": {
			func(w *timedWorld) { w.futile = "route h2" }, "route h2 does not last", "route h2", ""},
		"when the timeout passes": {
			func(w *timedWorld) {
				w.neverReady = true
			}, "gave up waiting after 1m0s:\n  h1: its Node is not Ready", "route h4", ""},
		"before destruction without consent": {func(w *timedWorld) {
			w.op.Delete = true
			w.state = cluster.Predict(w.state, cluster.Step{Action: cluster.Install, Host: "h1",
				Record: cluster.HostRecord{Format: 1, Cluster: "edge", Node: "h1", Phase: cluster.Reserved}})
		}, "reset h1 would destroy", "", "reset h1"},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				spec, w := newTimedWorld(t)
				tt.prepare(w)
				err := runOn(t, spec, w)
				if !strings.Contains(fmt.Sprint(err), tt.want) || tt.last != "" && !slices.Contains(w.done, tt.last) ||
					slices.Contains(w.done, tt.never) {
					t.Errorf("%v after %q", err, w.done)
				}
			})
		})
	}
}

func TestRunKeepsToAReviewedPlan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		spec, w := newTimedWorld(t)
		follow := func(plan cluster.Plan) error {
			return Run(t.Context(), spec, w.op, w,
				RunOptions{Reviewed: &plan, Timeout: time.Minute, Progress: silent{}})
		}
		plan := cluster.Preview(spec, w.op, w.state)
		isLate := func(step cluster.Step) bool { return step.String() == "route h4" }
		err := follow(cluster.Plan{Steps: slices.DeleteFunc(slices.Clone(plan.Steps), isLate)})
		if !errors.Is(err, ErrNotReviewed) || !slices.Contains(w.done, "init h1") ||
			slices.Contains(w.done, "route h4") {
			t.Fatalf("without a late step: %v after %q", err, w.done)
		}
		if err := follow(plan); err != nil {
			t.Fatalf("the rest of the plan: %v", err)
		}

		w.op.Delete = true
		if err := follow(plan); !errors.Is(err, ErrNotReviewed) {
			t.Fatalf("destruction that was not reviewed: %v", err)
		}
		if err := follow(cluster.Preview(spec, w.op, w.state)); err != nil || !slices.Contains(w.done, "reset h1") {
			t.Errorf("destruction that was reviewed: %v after %q", err, w.done)
		}
	})
}
