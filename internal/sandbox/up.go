package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/pando-k8s/pando/internal/poll"
	"github.com/pando-k8s/pando/internal/sandbox/kubebin"
)

// UpOptions describe a sandbox that outlives the command which starts it.
type UpOptions struct {
	Dir      string
	Operator bool
	// Config is the content of the operator's config file. With nil, the sandbox keeps the last one, if any.
	Config []byte
	// Version may be empty. The sandbox then keeps the one that it was last given, if any.
	Version kubebin.Version
	// Supervisor returns the command line of a process that calls Supervise with the given options.
	Supervisor func(Options) []string
	// Self is the path of the pando binary.
	Self     string
	Progress io.Writer
}

// DefaultDir is where the sandbox lives when the user names no folder.
func DefaultDir() (string, error) {
	state := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(state) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("find the sandbox's folder: %w; name one with --dir", err)
		}
		state = filepath.Join(home, ".local", "state")
	}
	return filepath.Join(state, "pando", "sandbox"), nil
}

// Up returns when the sandbox is ready. It leaves a healthy one alone, and restarts any other with its data.
func Up(ctx context.Context, up UpOptions) (Access, error) {
	f, err := newFolder(up.Dir)
	if err != nil {
		return Access{}, err
	}
	unlock, err := f.lockFolder(ctx)
	if err != nil {
		return Access{}, err
	}
	defer unlock()
	if err := f.prepare(); err != nil {
		return Access{}, err
	}
	if up.Version, err = f.chooseVersion(up.Version); err != nil {
		return Access{}, err
	}
	if err := f.rememberConfig(up.Config); err != nil {
		return Access{}, err
	}
	if !f.isRunningWith(ctx, up) {
		if err := f.restart(ctx, up); err != nil {
			return Access{}, err
		}
	}
	if err := errors.Join(f.rememberVersion(up.Version), f.restoreKubeconfig()); err != nil {
		return Access{}, err
	}
	config, err := f.adminConfig()
	return Access{Config: config, Kubeconfig: f.kubeconfig()}, err
}

// isRunningWith reports whether a supervisor already runs what is wanted. It gives one that is
// still starting, or is replacing a dead child, the time to do so.
func (f folder) isRunningWith(ctx context.Context, up UpOptions) bool {
	const timeout = 30 * time.Second
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	running, err := f.waitReady(waiting)
	return err == nil && (running.Operator != "") == up.Operator && running.ConfigDigest == f.configDigest() &&
		up.Version.Matches(ctx, running.APIServer)
}

func (f folder) restart(ctx context.Context, up UpOptions) error {
	if err := ctx.Err(); err != nil {
		return err // An interrupted health check must not stop a healthy sandbox.
	}
	opts := Options{Dir: string(f)}
	if up.Operator {
		opts.Operator = up.Self
	}
	if err := opts.findBinaries(ctx, kubebin.FromEnvironment(up.Version, up.Progress)); err != nil {
		return err
	}
	if err := f.stop(); err != nil {
		return err
	}
	fmt.Fprintf(up.Progress, "Starting the sandbox in %s\n", f)
	keepDescriptorsFromChildren()
	p := supervisor()
	p.argv = up.Supervisor(opts)
	if _, err := f.processes().spawn(p); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout+time.Minute) // The supervisor's error says more.
	defer cancel()
	if _, err := f.waitReady(ctx); err != nil {
		return errors.Join(err, f.stop())
	}
	return nil
}

// keepDescriptorsFromChildren covers those that this process inherited. A supervisor that held
// its caller's pipe or lock would keep that caller waiting for good.
func keepDescriptorsFromChildren() {
	entries, _ := os.ReadDir("/dev/fd")
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}

// waitReady waits until the supervisor and all its children are ready, and returns what they run with.
func (f folder) waitReady(ctx context.Context) (running Options, err error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	err = poll.Until(ctx, pollInterval, func() error {
		var err error
		if running, err = f.readStarted(); err == nil {
			err = f.checkReady(ctx, running)
		}
		if !f.processes().running(supervisorName) {
			err = errors.New(f.supervisorError())
			fail(err)
		}
		return err
	})
	return running, err
}

func (f folder) checkReady(ctx context.Context, running Options) error {
	m, err := f.readMetadata()
	if err != nil {
		return err
	}
	config, err := f.adminConfig()
	if err != nil {
		return err
	}
	probe, err := newProber(config, m.Ports)
	if err != nil {
		return err
	}
	for _, c := range f.components(running, m.Ports, "", probe) {
		if !f.processes().running(c.name) {
			return fmt.Errorf("%s is not running%s", c.name, logTail(f.log(c.name)))
		}
		if err := c.ready(ctx); err != nil {
			return fmt.Errorf("%s is not ready: %w", c.name, err)
		}
	}
	return nil
}
