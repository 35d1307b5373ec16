package ssh

import (
	"context"
	"fmt"
	"io"
	"net"
	"os/exec"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
)

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// transport returns what carries a connection: a ProxyCommand, a bastion or the network itself.
func (d *Dialer) transport(ctx context.Context, r *route) (dialFunc, error) {
	if r.proxyCommand != "" {
		return func(context.Context, string, string) (net.Conn, error) { return startProxy(r.proxyCommand) }, nil
	}
	if r.via == nil {
		return d.options.DialContext, nil
	}
	connect := func(ctx context.Context) (*connection, error) { return d.connect(ctx, r.via) }
	bastion, err := d.bastions.get(ctx, r.via.String(), connect)
	if err != nil {
		return nil, fmt.Errorf("bastion: %w", err)
	}
	return bastion.client.DialContext, nil
}

// bastions keeps one connection to each bastion: sshd drops logins when more than ten arrive together.
type bastions struct {
	dialling singleflight.Group

	mu     sync.Mutex
	conns  map[string]*connection
	closed bool
}

func (b *bastions) get(
	ctx context.Context, name string, connect func(context.Context) (*connection, error),
) (*connection, error) {
	result := b.dialling.DoChan(name, func() (any, error) {
		b.mu.Lock()
		l := b.conns[name]
		b.mu.Unlock()
		if l != nil && l.err() == nil {
			return l, nil
		}
		// Other callers wait for this login too, so cancelling one of them must not end it.
		l, err := connect(context.WithoutCancel(ctx))
		if err != nil {
			return nil, err
		}
		b.keep(name, l)
		return l, nil
	})
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case r := <-result:
		l, _ := r.Val.(*connection)
		return l, r.Err
	}
}

func (b *bastions) keep(name string, l *connection) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		l.close(errClosed)
	}
	if b.conns == nil {
		b.conns = map[string]*connection{}
	}
	b.conns[name] = l
}

func (b *bastions) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	for _, l := range b.conns {
		l.close(errClosed)
	}
}

// proxyConn is a connection over the standard input and output of the user's ProxyCommand.
type proxyConn struct {
	net.Conn
	stderr tail
	stop   context.CancelFunc
}

// proxyError reports a ProxyCommand that ended before the login did.
type proxyError struct{ output string }

func (e *proxyError) Error() string {
	return fmt.Sprintf("%s: ProxyCommand ended: %s", ErrUnreachable, e.output)
}

// Is recognises what OpenSSH prints when a busy bastion has dropped its login.
func (e *proxyError) Is(kind error) bool {
	return kind == ErrUnreachable || kind == errDropped && strings.Contains(e.output, "_exchange_identification")
}

func startProxy(command string) (net.Conn, error) {
	ours, theirs := net.Pipe()
	ctx, stop := context.WithCancel(context.Background())
	conn := &proxyConn{Conn: ours, stop: stop}
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", "exec "+command)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = theirs, &conn.stderr, time.Second
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		stop()
		return nil, fmt.Errorf("start ProxyCommand: %w", err)
	}
	go func() {
		_, _ = io.Copy(stdin, theirs)
		_ = stdin.Close()
	}()
	go func() {
		_ = cmd.Wait()
		_ = theirs.Close()
	}()
	return conn, nil
}

func (c *proxyConn) Close() error {
	c.stop()
	return c.Conn.Close()
}
