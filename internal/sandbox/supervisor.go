package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"syscall"
	"time"
)

const supervisorName = "supervisor"

func supervisor() program {
	return program{name: supervisorName, detached: true, grace: 20 * time.Second}
}

// Supervise is the main function of the process that Up leaves behind. It runs the control plane
// until ctx ends, etcd fails, or someone deletes the folder.
func Supervise(ctx context.Context, opts Options) error {
	f, err := newFolder(opts.Dir)
	if err != nil {
		return err
	}
	// The bare descriptor has no finalizer to close it, and the children must not inherit it.
	syscall.CloseOnExec(inheritedLock)
	if !f.holdsSupervisorLock() {
		return errors.New("this is the sandbox's background process; run 'pando sandbox up' instead")
	}
	opts.ConfigDigest = f.configDigest()
	plane, err := Start(ctx, opts)
	if err != nil {
		return err
	}
	if err = f.writeStarted(opts); err == nil {
		err = plane.watch(ctx)
	}
	return errors.Join(err, plane.Stop())
}

func (p *Plane) watch(ctx context.Context) error {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for p.folder.holdsSupervisorLock() {
		select {
		case <-ctx.Done():
			return nil
		case <-p.etcd.embedded.Server.StopNotify():
			return errors.New("etcd stopped" + logTail(p.folder.log("etcd")))
		case <-ticker.C:
		}
	}
	return errors.New("the sandbox's folder was deleted")
}

func (f folder) holdsSupervisorLock() bool {
	var held, named syscall.Stat_t
	return syscall.Fstat(inheritedLock, &held) == nil && syscall.Stat(f.pidFile(supervisorName), &named) == nil &&
		held.Dev == named.Dev && held.Ino == named.Ino
}

// startedFile appears when the supervisor has started everything, and holds its Options.
func (f folder) startedFile() string { return f.path("run", "started.json") }

func (f folder) writeStarted(opts Options) error {
	data, err := json.Marshal(opts)
	if err != nil {
		return err
	}
	return writeFile(f.startedFile(), data)
}

func (f folder) readStarted() (opts Options, err error) {
	data, err := os.ReadFile(f.startedFile())
	if err != nil {
		return opts, errors.New("the sandbox is still starting")
	}
	err = json.Unmarshal(data, &opts)
	return opts, err
}

// supervisorError returns the error that the supervisor printed, or failing that the end of its log.
func (f folder) supervisorError() string {
	log := f.log(supervisorName)
	if _, message, found := strings.Cut("\n"+readEnd(log), "\nerror: "); found {
		return message
	}
	return "the sandbox stopped" + logTail(log) + logTail(f.log("etcd"))
}
