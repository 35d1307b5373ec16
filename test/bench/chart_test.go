//go:build bench

package bench

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

// TestChart installs kube-prometheus-stack from the folder that PANDO_CHARTS names, with Pando and Helm in turn.
func TestChart(t *testing.T) {
	if os.Getenv("PANDO_CHARTS") == "" {
		t.Skip("PANDO_CHARTS is not set")
	}
	chart := filepath.Join(os.Getenv("PANDO_CHARTS"), "kube-prometheus-stack")
	type figures struct {
		first, again []usage
		writes       int
	}
	round := func(f *figures, binary string, args ...string) {
		withApplyFixture(t, applier{}, 1, func(s *applyFixture) {
			run := func() usage { return measure(s.t, command(s.t, s.kubeconfig, binary, args...), 0) }
			f.first = append(f.first, run())
			s.server.Kubectl(s.t, "get", "prometheus", "stack-kube-prometheus-stac-prometheus")
			f.again = append(f.again, run())
			f.writes = max(f.writes, s.count(run).writes)
		})
	}
	var pando, helm figures
	for range 3 {
		round(&pando, pandoPath(t), "apply", "--chart", chart, "--release", "stack", "--no-hooks")
		round(&helm, sandboxtest.HelmPath(t), "upgrade", "--install", "stack", chart, "--no-hooks")
	}
	middle := func(runs []usage) usage {
		slices.SortFunc(runs, func(a, b usage) int { return cmp.Compare(a.time, b.time) })
		return runs[len(runs)/2]
	}

	r := newReport(t, "kube-prometheus-stack", "Helm 4")
	ours, theirs := middle(pando.first), middle(helm.first)
	r.add("First install, without hooks", ours.String(), theirs.String(),
		atMost("%.2f of Helm's time", ratio(ours.time, theirs.time), 0.7))
	ours, theirs = middle(pando.again), middle(helm.again)
	r.add("Nothing changed", ours.String(), theirs.String(), atLeast("%.1f× faster", ratio(theirs.time, ours.time), 3))
	r.add("Its writes", strconv.Itoa(pando.writes), strconv.Itoa(helm.writes), atMost("%.0f", float64(pando.writes), 0))
}
