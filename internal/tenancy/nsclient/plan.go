package nsclient

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Plan is a change that the server has checked, and that has not been made yet.
type Plan struct {
	Preview
	steps []func(context.Context) error
	// pending says what the operator has yet to do.
	pending func(context.Context) (pending string, err error)
	// deletion is nil unless the plan deletes namespaces.
	deletion *deletion
}

func (p *Plan) add(step func(context.Context) error) { p.steps = append(p.steps, step) }

// Unfinished reports whether the plan has namespaces that were not seen to be gone.
func (p *Plan) Unfinished() bool { return p.deletion != nil && !p.deletion.finished() }

// Empty reports whether there is nothing to write.
func (p *Plan) Empty() bool { return len(p.steps) == 0 }

// Do makes the change. If it is interrupted, the same command plans and does the rest.
func (p *Plan) Do(ctx context.Context) error {
	for _, step := range p.steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Wait returns once the operator has reconciled the change, and the namespaces that it deletes are gone.
func (p *Plan) Wait(ctx context.Context, timeout time.Duration) error {
	switch {
	case p.deletion != nil:
		return p.deletion.awaitGone(ctx, p.deletion.namespaces)
	case p.pending != nil:
		return await(ctx, timeout, operatorAdvice, p.pending)
	default:
		return nil
	}
}

const operatorAdvice = "see whether the operator is running"

// await polls check until nothing is pending. After the timeout, its error has what is pending and the advice.
func await(
	ctx context.Context, timeout time.Duration, advice string, check func(context.Context) (pending string, err error),
) error {
	deadline := time.Now().Add(timeout)
	pauses := wait.Backoff{Duration: 20 * time.Millisecond, Factor: 1.5, Steps: 100, Cap: time.Second}
	return pauses.DelayFunc().Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		pending, err := check(ctx)
		if err == nil && pending != "" && time.Now().After(deadline) {
			err = fmt.Errorf("after %s, %s; %s", timeout, pending, advice)
		}
		return pending == "", err
	})
}
