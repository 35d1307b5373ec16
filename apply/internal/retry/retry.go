// Package retry bounds how often and how long a request is repeated.
package retry

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Attempts is how often an object is read and planned again while others keep writing it.
const Attempts = 10

// MaxServerLag is how long a server may lag behind a namespace or a kind that it has just accepted.
const MaxServerLag = 15 * time.Second

// While repeats do, for MaxServerLag at most, while it fails with a transient error. It returns the last
// error.
func While(ctx context.Context, timeout time.Duration, transient func(error) bool, do func() error) error {
	err := do()
	if err == nil || !transient(err) {
		return err
	}
	const interval = 100 * time.Millisecond
	limit := min(MaxServerLag, timeout)
	_ = wait.PollUntilContextTimeout(ctx, interval, limit, false, func(context.Context) (bool, error) {
		err = do()
		return err == nil || !transient(err), nil
	})
	return err
}
