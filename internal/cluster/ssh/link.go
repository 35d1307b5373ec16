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

// silentBeats is how many keepalives may go unanswered before a connection counts as lost.
const silentBeats = 4

var (
	errClosed = fmt.Errorf("%w: the connection is closed", ErrUnreachable)
	errLost   = fmt.Errorf("%w: the connection was lost", ErrUnreachable)
)

// link is an SSH connection that notices when its peer is gone.
type link struct {
	client *ssh.Client
	alive  context.Context
	end    context.CancelCauseFunc
}

func newLink(client *ssh.Client, conn *watchedConn, keepAlive time.Duration) *link {
	l := &link{client: client}
	l.alive, l.end = context.WithCancelCause(context.Background())
	go func() {
		_ = client.Wait()
		l.close(errLost)
	}()
	// Asking and judging are apart because a request blocks for as long as the peer is silent.
	go l.every(keepAlive, func() { _, _, _ = client.SendRequest("keepalive@openssh.com", true, nil) })
	silent := 0
	go l.every(keepAlive, func() {
		if conn.heard.Swap(false) {
			silent = 0
		} else if silent++; silent >= silentBeats {
			l.close(fmt.Errorf("%w: no answer for %s", ErrUnreachable, silentBeats*keepAlive))
		}
	})
	return l
}

// every calls f at intervals until the connection ends.
func (l *link) every(interval time.Duration, f func()) {
	for poll.Sleep(l.alive, interval) == nil {
		f()
	}
}

func (l *link) close(cause error) {
	l.end(cause)
	_ = l.client.Close()
}

// err is why the connection ended, or nil while it lasts.
func (l *link) err() error { return context.Cause(l.alive) }

// watchedConn notes that data arrived. Any data is a sign of life: on a slow line
// the answer to a keepalive can wait long behind a transfer.
type watchedConn struct {
	net.Conn
	heard atomic.Bool
}

func (c *watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.heard.Store(true)
	}
	return n, err
}
