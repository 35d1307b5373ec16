package kube

import (
	"sync/atomic"
	"time"
)

// availability tracks whether the server is reachable. All requests of a client share it, so that a thousand queued
// requests wait for one outage together, and not for a timeout each.
type availability struct {
	everConnected atomic.Bool
	outage        atomic.Pointer[outage]
	recoveredAt   atomic.Pointer[time.Time] // when the last outage ended, or may have
}

type outage struct{ since, lastSeen time.Time }

// recordResponse records that the server has answered.
func (c *availability) recordResponse() {
	c.everConnected.Store(true)
	if c.outage.Load() != nil {
		c.recoveredAt.Store(new(time.Now()))
		c.outage.Store(nil)
	}
}

// recordDisconnect records a dropped connection. Behind a proxy, which accepts connections while its server is down,
// that may be the only sign of an outage.
func (c *availability) recordDisconnect() { c.recoveredAt.Store(new(time.Now())) }

// recordRefused records a failure to connect, and returns how long the outage has lasted. Failures further apart than
// gap belong to different outages.
func (c *availability) recordRefused(gap time.Duration) time.Duration {
	now := time.Now()
	current := &outage{since: now, lastSeen: now}
	if last := c.outage.Load(); last != nil && now.Sub(last.lastSeen) < gap {
		current.since = last.since
	}
	c.outage.Store(current)
	return now.Sub(current.since)
}

func (c *availability) recentlyRecovered(within time.Duration) bool {
	back := c.recoveredAt.Load()
	return back != nil && time.Since(*back) < within
}
