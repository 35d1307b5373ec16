package ssh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
)

// sessions runs command lines within whatever limit the server sets on sessions.
type sessions struct {
	link  *link
	brief atomic.Int32 // open sessions that will end by themselves
}

// run returns an *ssh.ExitError for a line that ran and failed.
func (s *sessions) run(ctx context.Context, brief bool, line string, stdin io.Reader, stdout, stderr io.Writer) error {
	session, err := s.open(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	if brief {
		s.brief.Add(1)
		defer s.brief.Add(-1)
	}
	// A failure on our side ends the command: it must not take a broken input for a whole one.
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	defer context.AfterFunc(ctx, func() {
		_ = session.Signal(ssh.SIGTERM)
		_ = session.Close()
	})()

	session.Stdout, session.Stderr = &abortingWriter{stdout, abort}, stderr
	pipe, err := session.StdinPipe()
	if err == nil {
		err = session.Start(line)
	}
	if err == nil {
		go func() {
			if _, err := io.Copy(pipe, &abortingReader{stdin, abort}); err == nil {
				_ = pipe.Close()
			}
		}()
		err = session.Wait()
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if _, exited := errors.AsType[*ssh.ExitError](err); exited || err == nil {
		return err
	}
	return s.lost()
}

// open waits for room as long as some command is under way that will make it.
func (s *sessions) open(ctx context.Context) (*ssh.Session, error) {
	const pause, patience = 25 * time.Millisecond, 3 * time.Second
	for idle := time.Duration(0); ; idle += pause {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		session, err := s.link.client.NewSession()
		if err == nil {
			return session, nil
		}
		if _, refused := errors.AsType[*ssh.OpenChannelError](err); !refused {
			return nil, s.lost()
		}
		if s.brief.Load() > 0 {
			idle = 0
		} else if idle > patience {
			return nil, errors.New("sshd allows no further session; set its MaxSessions to 2 or more")
		}
		time.Sleep(pause)
	}
}

// lost gives up a connection on which a session broke off without a status.
func (s *sessions) lost() error {
	s.link.close(errLost)
	return s.link.err()
}

type abortingReader struct {
	from  io.Reader
	abort context.CancelCauseFunc
}

func (r *abortingReader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		r.abort(fmt.Errorf("read its input: %w", err))
	}
	return n, err
}

type abortingWriter struct {
	to    io.Writer
	abort context.CancelCauseFunc
}

func (w *abortingWriter) Write(p []byte) (int, error) {
	n, err := w.to.Write(p)
	if err != nil {
		w.abort(fmt.Errorf("write its output: %w", err))
	}
	return n, err
}

// detachable shields the caller's writer from a command that outlives the call.
type detachable struct {
	mu sync.Mutex
	to io.Writer
}

func (d *detachable) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.to.Write(p)
}

func (d *detachable) detach() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.to = io.Discard
}
