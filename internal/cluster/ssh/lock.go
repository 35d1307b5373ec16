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

// The shell holds the lock while bytes keep coming, and stamps a file at each. The end of its
// input frees the lock at once; silence frees it after a while, since sshd does not notice a
// client that lost power. A contender gives up when it sees a new stamp, and else outwaits the silence.
const lockScript = `lock=$1 holder=$2 patience=$3 held=$4
mkdir -p -- "$(dirname -- "$lock")"
exec 9>>"$lock"
stamp() { stat -c %y -- "$lock.beat" 2>/dev/null || true; }
first=$(stamp) waited=0
until flock -w 1 -E "$held" 9; do
	status=$? waited=$((waited + 1))
	[ "$status" = "$held" ] || exit "$status"
	if [ "$(stamp)" != "$first" ] || [ "$waited" -gt $((patience + 5)) ]; then
		cat -- "$lock" >&2
		exit "$held"
	fi
done
printf %s "$holder" >"$lock"
echo
while [ -n "$(timeout "$patience" head -c 1 9>&-)" ]; do echo >"$lock.beat"; done`

const heldStatus = 45

// HeldError reports a lock that someone else holds.
type HeldError struct{ Holder string }

func (e *HeldError) Error() string { return "locked by " + e.Holder }

// Lock is an exclusive lock on a file of a host. It lasts no longer than its connection.
type Lock struct {
	release func()
	lost    chan struct{}
}

// Lock takes the lock at path and leaves holder there for others to read. ctx bounds the taking only.
// A live holder gives a *HeldError; one that has fallen silent is waited out.
func (h *Host) Lock(ctx context.Context, path, holder string) (*Lock, error) {
	// The host waits longer than we do, so that a holder learns of its loss before anyone can follow it.
	patience := math.Ceil(((silentBeats + 3) * h.keepAlive).Seconds())
	c := Script(lockScript, path, holder, strconv.Itoa(int(patience)), strconv.Itoa(heldStatus))
	held, release := context.WithCancel(h.link.alive)
	taken := &signalWriter{signal: make(chan struct{})}
	c.Stdin, c.Stdout = &heartbeat{held, h.keepAlive / 3}, taken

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
	if exit, ok := errors.AsType[*ExitError](err); ok && exit.Code == heldStatus {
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

// heartbeat yields a byte at intervals, and ends when held does.
type heartbeat struct {
	held     context.Context
	interval time.Duration
}

func (h *heartbeat) Read(p []byte) (int, error) {
	if poll.Sleep(h.held, h.interval) != nil {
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
