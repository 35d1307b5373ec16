package kube

import (
	"sync/atomic"
	"time"
)

// contact is what all of a client's requests know about its server, so that a thousand
// queued requests sit out one outage and not a thousand.
type contact struct {
	ever atomic.Bool
	down atomic.Pointer[outage]
	back atomic.Pointer[time.Time] // when the last outage ended, or may have
}

type outage struct{ since, lastSeen time.Time }

// made notes that the server has answered.
func (c *contact) made() {
	c.ever.Store(true)
	if c.down.Load() != nil {
		c.back.Store(new(time.Now()))
		c.down.Store(nil)
	}
}

// lost notes a failure that may be all there is to see of an outage: a proxy takes connections while its server is away.
func (c *contact) lost() { c.back.Store(new(time.Now())) }

// refused notes a failure to connect, and returns how long the outage has lasted.
// Failures further apart than gap belong to different outages.
func (c *contact) refused(gap time.Duration) time.Duration {
	now := time.Now()
	current := &outage{since: now, lastSeen: now}
	if last := c.down.Load(); last != nil && now.Sub(last.lastSeen) < gap {
		current.since = last.since
	}
	c.down.Store(current)
	return now.Sub(current.since)
}

func (c *contact) justBack(within time.Duration) bool {
	back := c.back.Load()
	return back != nil && time.Since(*back) < within
}
