//go:build bench

package bench

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pando-k8s/pando/internal/sandbox"
	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

const (
	baseNamespaces = 20 // 2,000 objects

	timesAsLong = "%.2f× the time"
	timesFaster = "%.1f× faster"
)

// applier is a tool, and the flags that go with both its apply and its diff.
type applier struct {
	binary string
	flags  []string
}

func pandoApplier(t *testing.T, flags ...string) applier { return applier{pandoPath(t), flags} }

func kubectlApplier(t *testing.T, flags ...string) applier {
	return applier{sandboxtest.KubectlPath(t), flags}
}

// applyFixture is a new control plane on which one tool applies the workload.
type applyFixture struct {
	t          *testing.T
	tool       applier
	server     *sandboxtest.Server
	proxy      *apiproxy.Proxy
	kubeconfig string
	namespaces int
	revision   int
	manifest   string
}

// withApplyFixture runs measure on a control plane that holds only the namespaces, and stops it afterwards.
// etcd syncs to disk. No controllers run: their work on Deployments would share the cores with the tool.
func withApplyFixture(t *testing.T, tool applier, namespaces int, measure func(*applyFixture)) {
	passed := t.Run("", func(t *testing.T) {
		server := sandboxtest.StartWith(t, func(o *sandbox.Options) { o.ControllerManager, o.Disposable = "", false })
		applyPrepared(t, server.Config, workloadNamespaces(namespaces))
		measure(&applyFixture{
			t: t, tool: tool, server: server, proxy: apiproxy.Start(t, server.Config), kubeconfig: server.Kubeconfig,
			namespaces: namespaces, manifest: writeManifest(t, workload(namespaces, 0)),
		})
	})
	if !passed {
		t.FailNow()
	}
}

func (s *applyFixture) run(verb string, wantCode int) usage {
	args := append([]string{verb, "-f", s.manifest}, s.tool.flags...)
	return measure(s.t, command(s.t, s.kubeconfig, s.tool.binary, args...), wantCode)
}

func (s *applyFixture) apply() usage { return s.run("apply", 0) }

// firstApply also makes sure that every object has arrived.
func (s *applyFixture) firstApply() usage {
	u := s.apply()
	s.expect("revision", 100*s.namespaces)
	return u
}

func (s *applyFixture) expect(selector string, want int) {
	table := s.server.Kubectl(s.t, "get", "configmaps,secrets,services,deployments,roles",
		"-A", "--no-headers", "-l", selector)
	if got := strings.Count(table, "/app-"); got != want {
		s.t.Fatalf("%d objects match %s, want %d", got, selector, want)
	}
}

func (s *applyFixture) changeOneObject() {
	s.revision++
	s.manifest = writeManifest(s.t, workload(s.namespaces, s.revision))
}

// count makes a run go through the proxy. Runs that are timed go straight to the server.
func (s *applyFixture) count(run func() usage) traffic {
	s.kubeconfig = s.proxy.Kubeconfig
	defer func() { s.kubeconfig = s.server.Kubeconfig }()
	return countTraffic(s.proxy, func() { run() })
}

// rerun is something to do after the first apply, and the writes that it needs.
type rerun struct {
	name   string
	writes float64
	run    func(*applyFixture) usage
}

func reruns() []rerun {
	return []rerun{
		{"Apply, nothing changed", 0, (*applyFixture).apply},
		{"Diff, nothing changed", 0, func(s *applyFixture) usage { return s.run("diff", 0) }},
		{"Diff, one object changed", 0, func(s *applyFixture) usage { s.changeOneObject(); return s.run("diff", 1) }},
		{"Apply, one object changed", 1, func(s *applyFixture) usage { s.changeOneObject(); return s.apply() }},
	}
}

type applyFigures struct {
	first   usage
	reruns  []usage
	traffic []traffic
}

func measureApplier(t *testing.T, tool applier) (f applyFigures) {
	withApplyFixture(t, tool, baseNamespaces, func(s *applyFixture) {
		f.first = s.firstApply()
		for _, r := range reruns() {
			run := func() usage { return r.run(s) }
			f.reruns, f.traffic = append(f.reruns, median(run)), append(f.traffic, s.count(run))
		}
		s.expect("revision="+strconv.Itoa(s.revision), 1)
	})
	return f
}

// applyFloor sends the workload as prepared requests, and then lists it,
// which is the least that a second apply must do.
func applyFloor(t *testing.T, namespaces int) (first, again time.Duration) {
	withApplyFixture(t, applier{}, namespaces, func(s *applyFixture) {
		first = applyPrepared(s.t, s.server.Config, workload(namespaces, 0))
		again = median(func() usage { return usage{time: listPrepared(s.t, s.server.Config)} }).time
	})
	return first, again
}

// TestApplyFloor has the two take turns, since they differ by less than one run does from the next.
func TestApplyFloor(t *testing.T) {
	type pair struct{ ours, floor time.Duration }
	firsts, repeats := make([]pair, 9), make([]pair, 9)
	for i := range firsts {
		firsts[i].floor, repeats[i].floor = applyFloor(t, baseNamespaces)
		first, again := firstAndAgain(t, pandoApplier(t), baseNamespaces, nil)
		firsts[i].ours, repeats[i].ours = first.time, again.time
	}
	byRatio := func(a, b pair) int { return cmp.Compare(ratio(a.ours, a.floor), ratio(b.ours, b.floor)) }
	slices.SortFunc(firsts, byRatio)
	slices.SortFunc(repeats, byRatio)
	r := newReport(t, "2,000 objects, beside the floor", "Prepared requests")
	add := func(name string, p pair) {
		r.add(name, seconds(p.ours), seconds(p.floor), noTarget(timesAsLong, ratio(p.ours, p.floor)))
	}
	middle := firsts[len(firsts)/2]
	r.add("First apply", seconds(middle.ours), seconds(middle.floor),
		atMost(timesAsLong, ratio(middle.ours, middle.floor), 1.1))
	add("… in the best round", firsts[0])
	add("… in the worst round", firsts[len(firsts)-1])
	middle = repeats[len(repeats)/2]
	r.add("Apply, nothing changed", seconds(middle.ours), seconds(middle.floor),
		atMost(timesAsLong, ratio(middle.ours, middle.floor), 3))
}

func TestApply(t *testing.T) {
	ours, peer := measureApplier(t, pandoApplier(t)), measureApplier(t, kubectlApplier(t, "--server-side"))
	r := newReport(t, "2,000 objects", "kubectl --server-side")
	r.add("First apply", ours.first.String(), peer.first.String(),
		atMost(timesAsLong, ratio(ours.first.time, peer.first.time), 0.75))
	for i, rerun := range reruns() {
		r.add(rerun.name, ours.reruns[i].String(), peer.reruns[i].String(),
			atLeast(timesFaster, ratio(peer.reruns[i].time, ours.reruns[i].time), 10))
		a, b := ours.traffic[i], peer.traffic[i]
		r.add("… requests", strconv.Itoa(a.requests), strconv.Itoa(b.requests), atMost("%.0f", float64(a.requests), 40))
		r.add("… writes", strconv.Itoa(a.writes), strconv.Itoa(b.writes),
			atMost("%.0f", float64(a.writes), rerun.writes))
	}
}

func TestApplyLatency(t *testing.T) {
	delayed := func(tool applier) (u usage, c traffic) {
		withApplyFixture(t, tool, baseNamespaces, func(s *applyFixture) {
			s.proxy.Intercept(apiproxy.Delay(20 * time.Millisecond))
			c = s.count(func() usage { u = s.firstApply(); return u })
		})
		return u, c
	}
	ours, ourTraffic := delayed(pandoApplier(t))
	peer, peerTraffic := delayed(kubectlApplier(t, "--server-side"))
	r := newReport(t, "2,000 objects, with 20 ms added to each round trip", "kubectl --server-side")
	r.add("First apply", ours.String(), peer.String(), atLeast(timesFaster, ratio(peer.time, ours.time), 5))
	r.add("… requests", strconv.Itoa(ourTraffic.requests), strconv.Itoa(peerTraffic.requests), verdict{})
	r.add("… writes", strconv.Itoa(ourTraffic.writes), strconv.Itoa(peerTraffic.writes), verdict{})
}

// firstAndAgain measures a first apply, and one that changes nothing, on a server that already holds others.
func firstAndAgain(t *testing.T, tool applier, namespaces int, others []document) (first, again usage) {
	withApplyFixture(t, tool, namespaces, func(s *applyFixture) {
		applyPrepared(s.t, s.server.Config, others)
		first, again = s.firstApply(), median(s.apply)
	})
	return first, again
}

func TestApplyScale(t *testing.T) {
	baseFirst, baseAgain := firstAndAgain(t, pandoApplier(t), baseNamespaces, nil)
	first, again := firstAndAgain(t, pandoApplier(t), 10*baseNamespaces, nil)
	baseFloor, baseListed := applyFloor(t, baseNamespaces)
	fullFloor, fullListed := applyFloor(t, 10*baseNamespaces)
	r := newReport(t, "20,000 objects", "2,000 objects")
	r.add("First apply", first.String(), baseFirst.String(), atMost(timesAsLong, ratio(first.time, baseFirst.time), 12))
	r.add("… by the floor, in Pando's place", seconds(fullFloor), seconds(baseFloor),
		noTarget(timesAsLong, ratio(fullFloor, baseFloor)))
	r.add("Apply, nothing changed", again.String(), baseAgain.String(),
		atMost(timesAsLong, ratio(again.time, baseAgain.time), 12))
	r.add("… by the floor, in Pando's place", seconds(fullListed), seconds(baseListed),
		noTarget(timesAsLong, ratio(fullListed, baseListed)))
	peak := max(first.peakMiB, again.peakMiB)
	r.add("Peak memory", fmt.Sprintf("%.0f MiB", peak), "", atMost("%.0f MiB", peak, 250))
}

func TestApplyCrowded(t *testing.T) {
	baseFirst, baseAgain := firstAndAgain(t, pandoApplier(t), baseNamespaces, nil)
	first, again := firstAndAgain(t, pandoApplier(t), baseNamespaces, unrelatedSecrets(20_000, baseNamespaces))
	r := newReport(t, "2,000 objects among 20,000 unrelated Secrets", "Pando, without them")
	r.add("First apply", first.String(), baseFirst.String(),
		atMost(timesAsLong, ratio(first.time, baseFirst.time), 1.5))
	r.add("Apply, nothing changed", again.String(), baseAgain.String(),
		atMost(timesAsLong, ratio(again.time, baseAgain.time), 1.5))
}

func TestApplyClientSide(t *testing.T) {
	first, again := firstAndAgain(t, pandoApplier(t, "--server-side=false"), baseNamespaces, nil)
	peerFirst, peerAgain := firstAndAgain(t, kubectlApplier(t, "--openapi-patch=false"), baseNamespaces, nil)
	r := newReport(t, "2,000 objects, client-side", "kubectl --openapi-patch=false")
	r.add("First apply", first.String(), peerFirst.String(), noTarget(timesFaster, ratio(peerFirst.time, first.time)))
	r.add("Apply, nothing changed", again.String(), peerAgain.String(),
		atLeast(timesFaster, ratio(peerAgain.time, again.time), 4))
}
