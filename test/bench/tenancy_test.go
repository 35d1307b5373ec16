//go:build bench

package bench

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

const subNamespaces = 200

// burstRound is the floor and then the burst, each on a server of its own.
type burstRound struct {
	floor, burst, other time.Duration
	writes, peakMiB     float64
}

func (b burstRound) ratio() float64 { return ratio(b.burst, b.floor) }

func measureBurstRound(t *testing.T) (b burstRound) {
	passed := t.Run("floor", func(t *testing.T) {
		b.floor = tenancyFloor(t, subNamespaces)
	}) && t.Run("burst", func(t *testing.T) {
		s := newTenancyFixture(t)
		before := writesTo(t, s.server)
		b.burst, b.other = s.burst(subNamespaces)
		b.writes, b.peakMiB = writesTo(t, s.server)-before, peakMiB(s.operator.Process.Pid)
	})
	if !passed {
		t.FailNow()
	}
	return b
}

func TestTenancy(t *testing.T) {
	r := newReport(t, "Tenancy", "Floor")
	// A shared machine changes speed from one minute to the next, so one pair says little.
	rounds := make([]burstRound, 5)
	for i := range rounds {
		rounds[i] = measureBurstRound(t)
	}
	slices.SortFunc(rounds, func(a, b burstRound) int { return cmp.Compare(a.ratio(), b.ratio()) })
	best, middle, worst := rounds[0], rounds[len(rounds)/2], rounds[len(rounds)-1]
	r.add("200 sub-namespaces, 4,000 copies", seconds(middle.burst), seconds(middle.floor),
		atMost("%.2f×", middle.ratio(), 1.3))
	r.add("… in the best round", seconds(best.burst), seconds(best.floor), noTarget("%.2f×", best.ratio()))
	r.add("… in the worst round", seconds(worst.burst), seconds(worst.floor), noTarget("%.2f×", worst.ratio()))
	writes := slices.MaxFunc(rounds, func(a, b burstRound) int { return cmp.Compare(a.writes, b.writes) }).writes
	r.add("Writes, the tenants' own included, at worst", fmt.Sprint(writes), "4200", atMost("%.0f", writes, 4900))
	slowest := slices.MaxFunc(rounds, func(a, b burstRound) int {
		return cmp.Compare(ratio(a.other, a.burst), ratio(b.other, b.burst))
	})
	r.add("Another tenant's namespace during the burst, at worst", seconds(slowest.other), "",
		atMost("%.3f of the burst", ratio(slowest.other, slowest.burst), 0.1))
	r.add("Memory after the burst", "", "", noTarget("%.0f MiB", middle.peakMiB))

	t.Run("rest", func(t *testing.T) {
		s := newTenancyFixture(t)
		s.burst(subNamespaces)
		before := writesTo(t, s.server)
		s.restart()
		time.Sleep(15 * time.Second) // longer than any of the operator's periods
		r.add("Writes on a restart, and for 15 s at rest", "", "", atMost("%.0f", writesTo(t, s.server)-before, 0))
	})
	t.Run("secrets", func(t *testing.T) {
		s := newTenancyFixture(t)
		without := peakMiB(s.operator.Process.Pid)
		s.addSecrets(5000)
		watched := peakMiB(s.operator.Process.Pid)
		s.restart()
		listed := peakMiB(s.operator.Process.Pid)
		r.add("5,000 unrelated 10 KiB Secrets, as they come", fmt.Sprintf("%.0f MiB", watched),
			fmt.Sprintf("%.0f MiB", without), atMost("%.0f MiB more", watched-without, 20))
		r.add("The same, after a restart", fmt.Sprintf("%.0f MiB", listed), fmt.Sprintf("%.0f MiB", without),
			atMost("%.0f MiB more", listed-without, 20))
	})
}

func TestTenancyScale(t *testing.T) {
	r := newReport(t, "Tenancy at ten times the size", "With 200")
	var small, large usage
	for count, result := range map[int]*usage{subNamespaces: &small, 10 * subNamespaces: &large} {
		t.Run(fmt.Sprint(count), func(t *testing.T) {
			s := newTenancyFixture(t)
			result.time, _ = s.burst(count)
			result.peakMiB = peakMiB(s.operator.Process.Pid)
		})
	}
	r.add("2,000 sub-namespaces, 40,000 copies", large.String(), small.String(),
		atMost("%.1f×", ratio(large.time, small.time), 12))
}

// tenancyFloor creates the namespaces and the copies from requests that were prepared beforehand.
func tenancyFloor(t *testing.T, count int) time.Duration {
	server := sandboxtest.StartWith(t, withoutControllers)
	sendPrepared(t, server.Config, []preparedRequest{namespaceRequest("warm", "")})
	sendPrepared(t, server.Config, sourceRequests("warm"))
	var namespaces, copies []preparedRequest
	for i := range count {
		name := fmt.Sprint("busy-", i)
		namespaces, copies = append(namespaces, namespaceRequest(name, "")), append(copies, sourceRequests(name)...)
	}
	return sendPrepared(t, server.Config, namespaces) + sendPrepared(t, server.Config, copies)
}
