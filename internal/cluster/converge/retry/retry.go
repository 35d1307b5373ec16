// Package retry repeats calls to a cluster whose components may be restarting.
package retry

import (
	"context"
	"errors"
	"time"

	"github.com/pando-k8s/pando/internal/cluster/ssh"
	"github.com/pando-k8s/pando/internal/poll"
)

// Interval is the pause between two attempts, or two observations.
const Interval = 300 * time.Millisecond

type permanentError struct{ error }

// Permanent wraps an error that Until should not retry.
func Permanent(err error) error { return permanentError{err} }

// Until calls attempt until it succeeds, fails permanently, loses its SSH connection, or ctx ends.
// It returns the last error from before ctx ended, which says more than the context's own.
func Until(ctx context.Context, attempt func() error) error {
	var last error
	for {
		err := attempt()
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		_, permanent := errors.AsType[permanentError](err)
		if permanent || errors.Is(err, ssh.ErrUnreachable) || Sleep(ctx) != nil {
			return last
		}
	}
}

// Sleep waits for one Interval, or until ctx ends.
func Sleep(ctx context.Context) error { return poll.Sleep(ctx, Interval) }
