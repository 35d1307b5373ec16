package kube

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pando-k8s/pando/internal/poll"
)

// limits are the timeouts and retry intervals of a client.
type limits struct {
	idle        time.Duration // for a byte from the server; above its own limit of a minute
	outage      time.Duration // for a server that restarts or throttles
	serverError time.Duration // for a server that answers 5xx
	groupFetch  time.Duration // for one API group's discovery document
	slowGroup   time.Duration // for a slow group, once the others have answered
	firstPause  time.Duration
	maxPause    time.Duration
}

func newLimits(timeout time.Duration) limits {
	l := limits{
		idle:        75 * time.Second,
		outage:      time.Minute,
		serverError: 8 * time.Second,
		groupFetch:  5 * time.Second,
		slowGroup:   300 * time.Millisecond,
		firstPause:  50 * time.Millisecond,
		maxPause:    2 * time.Second,
	}
	if timeout > 0 {
		l.idle, l.outage = timeout, timeout
		l.serverError, l.groupFetch = min(l.serverError, timeout), min(l.groupFetch, timeout)
	}
	return l
}

// backoff spaces out the attempts of one operation.
type backoff struct {
	limits limits
	since  time.Time
	pauses int
}

func (c *Client) newBackoff() backoff { return backoff{limits: c.limits, since: time.Now()} }

// pause waits before the next attempt, for atLeast or longer. It reports false, at once,
// if ctx ends or the wait would overrun budget.
func (b *backoff) pause(ctx context.Context, atLeast, budget time.Duration) bool {
	step := min(b.limits.firstPause<<min(b.pauses, 16), b.limits.maxPause)
	wait := max(atLeast, step/2) + rand.N(step/2+1)
	if time.Since(b.since)+wait > budget {
		return false
	}
	b.pauses++
	return poll.Sleep(ctx, wait) == nil
}

// retry calls attempt until it succeeds, or a repeat would be unsafe, useless or too late.
func (c *Client) retry(ctx context.Context, req *request, attempt func() error) error {
	pacer := c.newBackoff()
	var (
		renewed          bool
		firstServerError time.Duration // how long after the start it came
	)
	for {
		err := attempt()
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if statusCode(err) == http.StatusUnauthorized && c.renewable && !renewed {
			renewed = true
			c.tokenFile.expire() // A plugin renews by itself on seeing the 401.
			continue
		}
		kind := classify(err)
		if kind == serverError && firstServerError == 0 {
			firstServerError = time.Since(pacer.since)
		}
		// A 503 for one group's discovery document is about that API, and not about the server.
		if kind == dropped || statusCode(err) == http.StatusServiceUnavailable && !req.failFast {
			c.availability.recordDisconnect()
		}
		if c.availability.recentlyRecovered(c.limits.serverError) &&
			(apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err)) {
			kind = throttled // A server rejects everyone until it has loaded its roles and accounts.
		}
		req.maybeDone = req.maybeDone || kind == dropped || kind == serverError
		if !pacer.pause(ctx, retryAfter(err), c.budget(req, kind, firstServerError)) {
			return giveUp(ctx, req, err, pacer)
		}
	}
}

// budget is how long after its start req may be tried again, following a failure of this kind.
func (c *Client) budget(req *request, kind failureKind, firstServerError time.Duration) time.Duration {
	switch {
	case kind == permanent:
		return 0
	case kind == unreachable:
		if !c.availability.everConnected.Load() || c.availability.recordRefused(c.limits.outage) > c.limits.outage {
			return 0
		}
		return c.limits.outage
	case kind == throttled:
		return c.limits.outage
	case !req.idempotent:
		return 0
	case req.failFast:
		return 3 * c.limits.firstPause
	case kind == dropped && c.availability.everConnected.Load():
		return c.limits.outage
	default:
		return min(firstServerError+c.limits.serverError, c.limits.outage)
	}
}

func giveUp(ctx context.Context, req *request, err error, pacer backoff) error {
	var lost *connectionError
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case !req.idempotent && req.maybeDone && errors.As(err, &lost):
		return fmt.Errorf("%w; the write may have taken effect, so it was not repeated", err)
	case pacer.pauses > 0 && classify(err) != permanent:
		return fmt.Errorf("%w (gave up after %d attempts)", err, pacer.pauses+1)
	default:
		return err
	}
}
