//go:build bench

package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

const (
	readyClusters = `pando_cluster_state\{.*state="Ready"\}`
	clusterPasses = "pando_clusters_passes_total"
	cpuSeconds    = "process_cpu_seconds_total"
)

// fleetCost is the operator's processor time, in seconds, and what else it took.
type fleetCost struct{ build, round, writesAtRest, peakMiB float64 }

func measureFleet(t *testing.T, count int) (cost fleetCost) {
	const rounds = 3
	s := newFleetFixture(t, sandboxtest.StartWith(t, withoutControllers), "clusters")
	idle := s.metric(cpuSeconds)
	for i := range count {
		s.declare(fmt.Sprint("c", i), 5*time.Second)
	}
	s.awaitMetric(readyClusters, float64(count))
	cost.build = s.metric(cpuSeconds) - idle

	s.awaitMetric(clusterPasses, s.metric(clusterPasses)+float64(count)) // for the last Events to be sent
	writes, cpu, passes := writesTo(t, s.server), s.metric(cpuSeconds), s.metric(clusterPasses)
	s.awaitMetric(clusterPasses, passes+float64(rounds*count))
	cost.round = (s.metric(cpuSeconds) - cpu) / (s.metric(clusterPasses) - passes) * float64(count)
	cost.writesAtRest, cost.peakMiB = writesTo(t, s.server)-writes, peakMiB(s.operator.Process.Pid)
	return cost
}

func TestFleet(t *testing.T) {
	var small, large fleetCost
	t.Run("10", func(t *testing.T) { small = measureFleet(t, 10) })
	t.Run("100", func(t *testing.T) { large = measureFleet(t, 100) })
	r := newReport(t, "100 simulated clusters of 10 hosts", "With 10 clusters")
	row := func(name, format string, ours, peer float64, v verdict) {
		r.add(name, fmt.Sprintf(format, ours), fmt.Sprintf(format, peer), v)
	}
	row("Processor time to build them", "%.2f s", large.build, small.build,
		atMost("%.1f×", large.build/small.build, 12))
	row("Processor time to reconcile each once", "%.2f s", large.round, small.round,
		atMost("%.1f×", large.round/small.round, 12))
	row("Writes in three rounds at rest", "%.0f", large.writesAtRest, small.writesAtRest,
		atMost("%.0f", large.writesAtRest, 0))
	row("Peak memory", "%.0f MiB", large.peakMiB, small.peakMiB, atMost("%.0f MiB", large.peakMiB, 300))
}
