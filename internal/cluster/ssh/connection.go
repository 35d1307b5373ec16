package ssh

import (
	"context"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/pando-k8s/pando/internal/poll"
)

// maxMissedKeepAlives is how many keepalives may go unanswered before a connection counts as lost.
const maxMissedKeepAlives = 4

var (
	errClosed = fmt.Errorf("%w: the connection is closed", ErrUnreachable)
	errLost   = fmt.Errorf("%w: the connection was lost", ErrUnreachable)
)

// connection is an SSH connection that notices when its peer is gone.
type connection struct {
	client *ssh.Client
	alive  context.Context
	end    context.CancelCauseFunc
}

func newConnection(client *ssh.Client, conn *activityConn, keepAlive time.Duration) *connection {
	l := &connection{client: client}
	l.alive, l.end = context.WithCancelCause(context.Background())
	go func() {
		_ = client.Wait()
		l.close(errLost)
	}()
	// Sending and checking run separately, because a request blocks for as long as the peer does not answer.
	go l.every(keepAlive, l.sendKeepAlive)
	missed := 0
	go l.every(keepAlive, func() {
		if conn.received.Swap(false) {
			missed = 0
		} else if missed++; missed >= maxMissedKeepAlives {
			l.close(fmt.Errorf("%w: no answer for %s", ErrUnreachable, maxMissedKeepAlives*keepAlive))
		}
	})
	return l
}

// sendKeepAlive returns when the peer has answered, or the connection has ended.
func (l *connection) sendKeepAlive() {
	_, _, _ = l.client.SendRequest("keepalive@openssh.com", true, nil)
}

// every calls f at intervals until the connection ends.
func (l *connection) every(interval time.Duration, f func()) {
	for poll.Sleep(l.alive, interval) == nil {
		f()
	}
}

func (l *connection) close(cause error) {
	l.end(cause)
	_ = l.client.Close()
}

// err is why the connection ended, or nil while it lasts.
func (l *connection) err() error { return context.Cause(l.alive) }

// activityConn records that data arrived. Any data shows that the peer is alive: on a slow network, the answer to a
// keepalive can wait a long time behind a transfer.
type activityConn struct {
	net.Conn
	received atomic.Bool
}

func (c *activityConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.received.Store(true)
	}
	return n, err
}
