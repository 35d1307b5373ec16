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
	conn       *connection
	shortLived atomic.Int32 // open sessions that will end by themselves
}

// run returns an *ssh.ExitError for a line that ran and failed.
func (s *sessions) run(
	ctx context.Context, shortLived bool, line string, stdin io.Reader, stdout, stderr io.Writer,
) error {
	session, err := s.open(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	if shortLived {
		s.shortLived.Add(1)
		defer s.shortLived.Add(-1)
	}
	// A local failure ends the command, so that it does not treat truncated input as complete.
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

// open waits for a free session as long as a running command will end and free one.
func (s *sessions) open(ctx context.Context) (*ssh.Session, error) {
	const pause, timeout = 25 * time.Millisecond, 3 * time.Second
	for idle := time.Duration(0); ; idle += pause {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		session, err := s.conn.client.NewSession()
		if err == nil {
			return session, nil
		}
		if _, refused := errors.AsType[*ssh.OpenChannelError](err); !refused {
			return nil, s.lost()
		}
		if s.shortLived.Load() > 0 {
			idle = 0
		} else if idle > timeout {
			return nil, errors.New("sshd allows no further session; set its MaxSessions to 2 or more")
		}
		time.Sleep(pause)
	}
}

// lost closes a connection on which a session ended without an exit status.
func (s *sessions) lost() error {
	s.conn.close(errLost)
	return s.conn.err()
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

// detachable protects the caller's writer from a command that outlives the call.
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
