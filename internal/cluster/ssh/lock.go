package ssh

import (
	"context"
	"errors"
	"io"
	"math"
	"strconv"
	"sync"
	"time"

	"github.com/pando-k8s/pando/internal/poll"
)

// The shell holds the lock while heartbeats arrive, and touches a file at each. The end of its input releases the lock
// at once. Missing heartbeats release it after a timeout, since sshd does not notice a client that lost power. A second
// client gives up when it sees a new heartbeat, and otherwise waits for that timeout.
const lockScript = `lock=$1 holder=$2 timeout=$3 locked=$4
mkdir -p -- "$(dirname -- "$lock")"
exec 9>>"$lock"
stamp() { stat -c %y -- "$lock.beat" 2>/dev/null || true; }
first=$(stamp) waited=0
until flock -w 1 -E "$locked" 9; do
	status=$? waited=$((waited + 1))
	[ "$status" = "$locked" ] || exit "$status"
	if [ "$(stamp)" != "$first" ] || [ "$waited" -gt $((timeout + 5)) ]; then
		cat -- "$lock" >&2
		exit "$locked"
	fi
done
printf %s "$holder" >"$lock"
echo
while [ -n "$(timeout "$timeout" head -c 1 9>&-)" ]; do echo >"$lock.beat"; done`

const lockedStatus = 45

// HeldError reports a lock that someone else holds.
type HeldError struct{ Holder string }

func (e *HeldError) Error() string { return "locked by " + e.Holder }

// Lock is an exclusive lock on a file of a host. It lasts no longer than its connection.
type Lock struct {
	release func()
	lost    chan struct{}
}

// Lock takes the lock at path, and writes holder into it for others to read. ctx applies only to acquiring it. If the
// current holder is alive the error is a *HeldError; if its heartbeats have stopped, Lock waits for the timeout.
func (h *Host) Lock(ctx context.Context, path, holder string) (*Lock, error) {
	// The host waits longer than we do, so that a holder learns of its loss before anyone else can lock.
	timeout := math.Ceil(((maxMissedKeepAlives + 3) * h.keepAlive).Seconds())
	c := Script(lockScript, path, holder, strconv.Itoa(int(timeout)), strconv.Itoa(lockedStatus))
	lockCtx, release := context.WithCancel(h.conn.alive)
	taken := &signalWriter{signal: make(chan struct{})}
	c.Stdin, c.Stdout = &heartbeat{lockCtx, h.keepAlive / 3}, taken

	lock := &Lock{release: release, lost: make(chan struct{})}
	var err error
	go func() {
		defer close(lock.lost)
		defer release()
		err = h.run(context.WithoutCancel(ctx), c, false)
	}()
	select {
	case <-taken.signal:
		return lock, nil
	case <-ctx.Done():
		release()
		return nil, fileError("lock", path, ctx.Err())
	case <-lock.lost:
	}
	if exit, ok := errors.AsType[*ExitError](err); ok && exit.Code == lockedStatus {
		return nil, &HeldError{Holder: exit.Output}
	}
	if err == nil {
		err = errLost
	}
	return nil, fileError("lock", path, err)
}

// Lost is closed once the lock is no longer held, for whatever reason.
func (l *Lock) Lost() <-chan struct{} { return l.lost }

// Release frees the lock, and waits until the host has done so or is known to be gone.
func (l *Lock) Release() {
	l.release()
	<-l.lost
}

// heartbeat yields a byte at intervals, and ends when ctx does.
type heartbeat struct {
	ctx      context.Context
	interval time.Duration
}

func (h *heartbeat) Read(p []byte) (int, error) {
	if poll.Sleep(h.ctx, h.interval) != nil {
		return 0, io.EOF
	}
	return copy(p, "."), nil
}

// signalWriter closes signal at the first write.
type signalWriter struct {
	once   sync.Once
	signal chan struct{}
}

func (w *signalWriter) Write(p []byte) (int, error) {
	w.once.Do(func() { close(w.signal) })
	return len(p), nil
}
