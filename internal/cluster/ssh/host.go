package ssh

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
)

// maxCommands leaves room for a lock under sshd's default MaxSessions of ten.
const maxCommands = 8

// Host is a connection to one host. Its methods are safe to call in parallel.
// Once the connection is lost they fail with ErrUnreachable: dial again.
type Host struct {
	conn      *connection
	keepAlive time.Duration
	slots     chan struct{}
	sessions  sessions
	ip        netip.Addr
	// sudo comes before each command, and password before its input.
	sudo     []string
	password []byte
}

func newHost(conn *connection, keepAlive time.Duration) *Host {
	return &Host{conn: conn, keepAlive: keepAlive, slots: make(chan struct{}, maxCommands),
		sessions: sessions{conn: conn}}
}

// Close ends the connection, and with it any lock and tunnel.
func (h *Host) Close() error {
	h.conn.close(errClosed)
	return nil
}

// Done is closed when the connection has ended.
func (h *Host) Done() <-chan struct{} { return h.conn.alive.Done() }

// RemoteIP is the host's own address at its end of the connection, if sshd reports it.
func (h *Host) RemoteIP() netip.Addr { return h.ip }

// DialContext connects to address as seen from the host. The connection has no deadlines.
func (h *Host) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := h.conn.client.DialContext(ctx, network, address)
	if err == nil {
		return conn, nil
	}
	rejection, refused := errors.AsType[*ssh.OpenChannelError](err)
	switch {
	case refused && rejection.Reason == ssh.Prohibited:
		err = ErrNoForwarding
	case refused:
		err = errors.New(strings.ToLower(printable(rejection.Message)))
	case ctx.Err() == nil && h.conn.err() != nil:
		err = h.conn.err()
	}
	return nil, fmt.Errorf("dial %s over SSH: %w", address, err)
}

// Run runs c and returns its standard output, also when it fails with an *ExitError.
// When ctx ends, the command is sent SIGTERM and not waited for.
func (h *Host) Run(ctx context.Context, c Command) ([]byte, error) {
	select {
	case h.slots <- struct{}{}:
		defer func() { <-h.slots }()
	case <-ctx.Done():
		return nil, fmt.Errorf("%s: %w", c, ctx.Err())
	}
	var output bytes.Buffer
	if c.Stdout == nil {
		c.Stdout = &output
	}
	err := h.run(ctx, c, true)
	return output.Bytes(), err
}

// run runs c in a session of its own. Other commands may wait for a short-lived one to free its session.
func (h *Host) run(ctx context.Context, c Command, shortLived bool) error {
	line := c.line(h.sudo)
	if len(c.Args) == 0 || strings.ContainsRune(line, 0) {
		return fmt.Errorf("%s: a command needs a program, and cannot contain a NUL byte", c)
	}
	var printed tail
	sink := &detachable{to: c.Stdout}
	defer sink.detach()
	stdout := &afterMarkerWriter{to: sink, seen: make(chan struct{})}
	if !c.Secret {
		stdout.to = io.MultiWriter(sink, &printed)
	}

	finished, ended := make(chan error, 1), make(chan struct{})
	go func() {
		defer close(ended)
		finished <- h.sessions.run(ctx, shortLived, line, h.input(c.Stdin, stdout.seen, ended), stdout, &printed)
	}()
	var err error
	select {
	case <-ctx.Done():
		return fmt.Errorf("%s: %w", c, ctx.Err())
	case err = <-finished:
	}

	exit, exited := errors.AsType[*ssh.ExitError](err)
	switch {
	case err != nil && !exited:
		return fmt.Errorf("%s: %w", c, err)
	case !stdout.started:
		return &launchError{printable(string(stdout.before) + "\n" + printed.String())}
	case exited:
		return &ExitError{Command: c.String(), Code: exit.ExitStatus(), Output: printed.String()}
	default:
		return nil
	}
}

// launchError reports that the login shell or sudo did not get as far as the command.
// It is no ExitError, so that nobody takes its status for the command's answer.
type launchError struct{ output string }

func (e *launchError) Error() string {
	const hint = "check that the user has a login shell, and that sshd forces no command"
	return "the host ran no command: " + cmp.Or(e.output, hint)
}
