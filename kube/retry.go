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

// limits bound every wait.
type limits struct {
	silence    time.Duration // for a byte from the server; above its own limit of a minute
	outage     time.Duration // for a server that restarts or throttles
	fault      time.Duration // for a server that answers 5xx
	groupFetch time.Duration // for one API group's discovery document
	straggler  time.Duration // for a slow group, once the others have answered
	firstPause time.Duration
	maxPause   time.Duration
}

func newLimits(timeout time.Duration) limits {
	l := limits{
		silence:    75 * time.Second,
		outage:     time.Minute,
		fault:      8 * time.Second,
		groupFetch: 5 * time.Second,
		straggler:  300 * time.Millisecond,
		firstPause: 50 * time.Millisecond,
		maxPause:   2 * time.Second,
	}
	if timeout > 0 {
		l.silence, l.outage, l.fault, l.groupFetch = timeout, timeout, min(l.fault, timeout), min(l.groupFetch, timeout)
	}
	return l
}

// backoff paces the attempts at one thing.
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
	pace := c.newBackoff()
	var (
		renewed    bool
		firstFault time.Duration // how long after the start it came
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
		if kind == serverFault && firstFault == 0 {
			firstFault = time.Since(pace.since)
		}
		// A 503 for a discovery document, which is asked for impatiently, tells of one API and not of the server.
		if kind == dropped || statusCode(err) == http.StatusServiceUnavailable && !req.impatient {
			c.contact.lost()
		}
		if c.contact.justBack(c.limits.fault) && (apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err)) {
			kind = throttled // A server turns everyone away until it has loaded its roles and accounts.
		}
		req.maybeDone = req.maybeDone || kind == dropped || kind == serverFault
		if !pace.pause(ctx, retryAfter(err), c.budget(req, kind, firstFault)) {
			return giveUp(ctx, req, err, pace)
		}
	}
}

// budget is how long after its start req may be tried again, following a failure of this kind.
func (c *Client) budget(req *request, kind failure, firstFault time.Duration) time.Duration {
	switch {
	case kind == verdict:
		return 0
	case kind == unreachable:
		if !c.contact.ever.Load() || c.contact.refused(c.limits.outage) > c.limits.outage {
			return 0
		}
		return c.limits.outage
	case kind == throttled:
		return c.limits.outage
	case !req.repeatable:
		return 0
	case req.impatient:
		return 3 * c.limits.firstPause
	case kind == dropped && c.contact.ever.Load():
		return c.limits.outage
	default:
		return min(firstFault+c.limits.fault, c.limits.outage)
	}
}

func giveUp(ctx context.Context, req *request, err error, pace backoff) error {
	var lost *contactError
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case !req.repeatable && req.maybeDone && errors.As(err, &lost):
		return fmt.Errorf("%w; the write may have taken effect, so it was not repeated", err)
	case pace.pauses > 0 && classify(err) != verdict:
		return fmt.Errorf("%w (gave up after %d attempts)", err, pace.pauses+1)
	default:
		return err
	}
}
