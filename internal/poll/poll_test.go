package poll

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"
)

func TestUntil(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		results := []error{io.EOF, io.EOF, nil}
		err := Until(t.Context(), time.Second, func() (err error) {
			err, results = results[0], results[1:]
			return err
		})
		if err != nil || len(results) > 0 {
			t.Errorf("got %v with %d calls to go", err, len(results))
		}

		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		err = Until(ctx, time.Second, func() error {
			if err := Sleep(ctx, 40*time.Second); err != nil {
				return err
			}
			return io.EOF
		})
		if !errors.Is(err, io.EOF) {
			t.Errorf("the deadline hides the last error: %v", err)
		}

		ctx, stop := context.WithCancelCause(t.Context())
		stop(io.ErrClosedPipe)
		if err := Until(ctx, time.Second, func() error { return io.EOF }); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("got %v", err)
		}
	})
}
