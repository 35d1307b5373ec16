package kube

import "time"

// Hurry shortens the pauses between attempts, and the time for which they go on to budget.
func (c *Client) Hurry(budget time.Duration) {
	c.limits.firstPause, c.limits.maxPause = time.Millisecond, 20*time.Millisecond
	c.limits.outage, c.limits.serverError = budget, budget
}

// SetGroupLimit sets how long one group's discovery may take.
func (c *Client) SetGroupLimit(d time.Duration) { c.limits.groupFetch = d }

// SetSilenceLimit sets how long the server may send nothing.
func (c *Client) SetSilenceLimit(d time.Duration) { c.limits.idle = d }

// BePatient lengthens the limits that a busy machine could otherwise overrun.
func (c *Client) BePatient() {
	c.limits.outage, c.limits.serverError = 10*time.Minute, time.Minute
	c.limits.groupFetch, c.limits.slowGroup = time.Minute, time.Minute
}
