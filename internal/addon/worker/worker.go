// Package worker runs work that cannot be interrupted, such as a chart's templates, in a child process of the same
// program. The child is killed when it takes too long, and ends itself when it takes too much memory.
// It has no environment, its log is discarded, and Go's default HTTP transport refuses its requests.
package worker

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"time"
)

// The limits of one child.
const (
	timeout   = time.Minute
	maxMemory = 512 << 20
	maxOutput = 32 << 20
)

// Task is one kind of work. It may put questions to its parent, one at a time. Package gob encodes all four types.
type Task[In, Out, Question, Answer any] struct {
	// Name shows in the list of processes.
	Name string
	Work func(ctx context.Context, in In, ask func(Question) (Answer, error)) (Out, error)
}

// fromChild is a question or, with IsResult, the last message.
type fromChild[Out, Question any] struct {
	IsResult bool
	Question Question
	Out      Out
	Err      string
}

type toChild[Answer any] struct {
	Answer Answer
	Err    string
}

func (t Task[In, Out, Question, Answer]) processName() string { return "pando-worker-" + t.Name }

// Run does the work in a child, and has answer reply to its questions. Errors arrive as text alone.
func (t Task[In, Out, Question, Answer]) Run(
	ctx context.Context, in In, answer func(context.Context, Question) (Answer, error),
) (out Out, _ error) {
	ctx, kill := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it was stopped after running for %s", timeout))
	defer kill()
	self, err := executable()
	if err != nil {
		return out, err
	}
	child := exec.CommandContext(ctx, self)
	child.Args, child.Env = []string{t.processName()}, []string{"GOMAXPROCS=2"}
	stdin, inErr := child.StdinPipe()
	stdout, outErr := child.StdoutPipe()
	if err := errors.Join(inErr, outErr, child.Start()); err != nil {
		return out, fmt.Errorf("start a process for it: %w", err)
	}
	output := &io.LimitedReader{R: stdout, N: maxOutput}
	result, err := t.converse(ctx, in, gob.NewEncoder(stdin), gob.NewDecoder(output), answer)
	stopped := context.Cause(ctx)
	kill()
	_ = child.Wait() // It has been killed, unless it had ended.
	switch {
	case err == nil:
		return result.Out, asError(result.Err)
	case stopped != nil:
		return out, stopped
	case output.N == 0:
		return out, fmt.Errorf("its output is larger than the limit of %d MiB", maxOutput>>20)
	case child.ProcessState.ExitCode() == exitMemory:
		return out, fmt.Errorf("it was stopped for using more than %d MiB of memory", maxMemory>>20)
	default:
		return out, fmt.Errorf("its process ended early (%s), perhaps for lack of memory", child.ProcessState)
	}
}

func (t Task[In, Out, Question, Answer]) converse(
	ctx context.Context, in In, send *gob.Encoder, receive *gob.Decoder,
	answer func(context.Context, Question) (Answer, error),
) (message fromChild[Out, Question], err error) {
	for err = send.Encode(in); err == nil; {
		message = fromChild[Out, Question]{}
		if err := receive.Decode(&message); err != nil || message.IsResult {
			return message, err
		}
		reply, replyErr := answer(ctx, message.Question)
		err = send.Encode(toChild[Answer]{reply, asText(replyErr)})
	}
	return message, err
}

// executable names this very program, even once an upgrade has replaced its file.
func executable() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil
	}
	return os.Executable()
}

func asText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func asError(text string) error {
	if text == "" {
		return nil
	}
	return errors.New(text)
}
