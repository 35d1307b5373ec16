// Package poll waits in ways that a context can cancel.
package poll

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Sleep waits for d, or returns ctx.Err() if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// Until calls check, with interval between the calls, until it returns nil. If ctx reaches its deadline first,
// the error wraps the last one that check returned in time. If ctx is canceled, the error is the cause of that.
func Until(ctx context.Context, interval time.Duration, check func() error) error {
	var last error
	for {
		err := check()
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		if Sleep(ctx, interval) == nil {
			continue
		}
		if errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
			return fmt.Errorf("timed out: %w", last)
		}
		return context.Cause(ctx)
	}
}
