package transfer

import (
	"context"
	"fmt"
	"time"
)

// stallLimit is how long a host may take no data, or take to finish after the last. Other hosts may be waiting for it.
const stallLimit = 10 * time.Minute

var errStalled = fmt.Errorf("the host has made no progress for %.0f minutes; check its disk and its containerd",
	stallLimit.Minutes())

// unlessStalled runs a transfer, and cancels it once it has not called progressed for the limit.
func unlessStalled(
	ctx context.Context, limit time.Duration, c consumer, transfer func(ctx context.Context, progressed func()) error,
) error {
	transferCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	timer := time.AfterFunc(limit, cancel)
	defer timer.Stop()
	err := transfer(transferCtx, func() { timer.Reset(limit) })
	if err != nil && transferCtx.Err() != nil && ctx.Err() == nil {
		return fmt.Errorf("%s: %w", c.what, errStalled)
	}
	return err
}
