package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/pando-k8s/pando/internal/poll"
)

// Every process of a sandbox leads a process group, and inherits a lock on the file that records
// its id. The kernel drops the lock when the process ends, however it ends. So a locked file names
// a live process of ours, and an id that has since gone to another process is never signalled.

// inheritedLock is the descriptor under which a process finds its lock.
const inheritedLock = 3

const pollInterval = 50 * time.Millisecond

// processManager starts, finds and stops the processes of the sandbox in dir.
type processManager struct{ dir folder }

func (f folder) processes() processManager { return processManager{dir: f} }

// program says how to run one process of the sandbox.
type program struct {
	name string
	argv []string
	// detached lets the process outlive the one that starts it.
	detached bool
	// grace is how long the process gets to shut down gracefully. Zero kills it at once.
	grace time.Duration
}

// child is a process that this one started.
type child struct {
	cmd   *exec.Cmd
	ended chan struct{}
}

// stop needs no lock file, and so works after the folder was deleted.
func (c *child) stop(grace time.Duration) {
	if grace > 0 && c.cmd.Process.Signal(syscall.SIGTERM) == nil {
		select {
		case <-c.ended:
		case <-time.After(grace):
		}
	}
	_ = c.cmd.Process.Kill() // fails if it has ended
	<-c.ended
}

func (m processManager) spawn(p program) (*child, error) {
	lock, err := os.OpenFile(m.dir.pidFile(p.name), os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return nil, fmt.Errorf("lock %s: %w", lock.Name(), err)
	}
	log, err := openLog(m.dir.log(p.name))
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command(p.argv[0], p.argv[1:]...) //nolint:noctx // ended through its lock file, by terminate
	cmd.Dir = string(m.dir)
	// A sandbox may itself run in a pod, and must not use that pod's cluster.
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "KUBERNETES_SERVICE_")
	})
	cmd.Stdout, cmd.Stderr = log, log
	cmd.ExtraFiles = []*os.File{lock}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if !p.detached {
		dieWithParent(cmd.SysProcAttr)
	}
	started, ended := make(chan error), make(chan struct{})
	go func() {
		// To Linux the parent is the thread, so this one has to last as long as the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // ProcessState says the same, and covers a clean exit too
			close(ended)
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("start %s: %w", p.name, err)
	}
	if _, err := fmt.Fprintln(lock, cmd.Process.Pid); err != nil {
		return nil, errors.Join(err, cmd.Process.Kill())
	}
	return &child{cmd: cmd, ended: ended}, nil
}

// running reports whether the named process of this sandbox is alive.
func (m processManager) running(name string) bool {
	lock, err := os.Open(m.dir.pidFile(name))
	if err != nil {
		return false
	}
	defer lock.Close()
	return errors.Is(syscall.Flock(int(lock.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

// terminate ends p if it runs, whoever started it, and returns when it is gone.
// It takes no context, because it is what follows a cancellation.
func (m processManager) terminate(p program) error {
	const killTimeout = 30 * time.Second
	if p.grace > 0 && m.signalAndWait(p.name, syscall.SIGTERM, p.grace) == nil {
		return nil
	}
	if err := m.signalAndWait(p.name, syscall.SIGKILL, killTimeout); err != nil {
		return fmt.Errorf("stop %s: %w", p.name, err)
	}
	return nil
}

func (m processManager) signalAndWait(name string, signal syscall.Signal, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	sent := false
	return poll.Until(ctx, pollInterval, func() error {
		if !m.running(name) {
			return nil
		}
		if pid, err := m.pid(name); err == nil && !sent {
			sent = syscall.Kill(-pid, signal) == nil
		}
		return fmt.Errorf("a process still holds %s", m.dir.pidFile(name))
	})
}

func (m processManager) pid(name string) (int, error) {
	data, err := os.ReadFile(m.dir.pidFile(name))
	if err != nil {
		return 0, err
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(data)))
	if err != nil || pid <= 1 {
		return 0, fs.ErrInvalid
	}
	return pid, nil
}

func (m processManager) startComponent(ctx context.Context, c component) (*child, error) {
	started, err := m.spawn(c.program)
	if err != nil {
		return nil, err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	err = poll.Until(ctx, pollInterval, func() error {
		select {
		case <-started.ended:
			err := fmt.Errorf("it stopped (%s)", started.cmd.ProcessState)
			fail(err)
			return err
		default:
			return c.ready(ctx)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("start %s: %w%s", c.name, err, logTail(m.dir.log(c.name)))
	}
	return started, nil
}

// keepRunning restarts a program whenever it ends, at most once a second, until stop is closed.
func (m processManager) keepRunning(p program, current *child, stop <-chan struct{}) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-current.ended:
		case <-stop:
			current.stop(p.grace)
			return
		}
		for current = nil; current == nil; {
			select {
			case <-ticker.C:
			case <-stop:
				return
			}
			if m.terminate(p) == nil { // the rest of its process group
				current, _ = m.spawn(p) // tried again at the next tick
			}
		}
	}
}

func (m processManager) terminateChildren() error {
	var errs []error
	for _, child := range children() {
		errs = append(errs, m.terminate(child))
	}
	return errors.Join(errs...)
}
