//go:build linux

package lab

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// cgroupsFor returns a host's cgroup in each hierarchy that self, the text of /proc/self/cgroup, lists.
func cgroupsFor(self, name string) []string {
	const root = "/sys/fs/cgroup"
	lines := strings.Fields(self)
	if len(lines) == 1 {
		// Under cgroup v2 a group with processes in it cannot hand controllers down.
		return []string{filepath.Join(root, name)}
	}
	var groups []string
	for _, line := range lines {
		if fields := strings.SplitN(line, ":", 3); len(fields) == 3 {
			// Below the caller's own, so that the caller's limits hold for the host.
			groups = append(groups,
				filepath.Join(root, cmp.Or(strings.TrimPrefix(fields[1], "name="), "unified"), fields[2], name))
		}
	}
	return groups
}

func (h *Host) enterCgroups(pid int) error {
	self, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return err
	}
	groups := cgroupsFor(string(self), h.lab.name+"-"+h.Name)
	// Whoever stops the host may be in other cgroups than we are.
	if err := os.WriteFile(h.path("cgroups"), []byte(strings.Join(groups, "\n")), 0o644); err != nil {
		return err
	}
	for _, group := range groups {
		if err := os.MkdirAll(group, 0o755); err != nil {
			return err
		}
		for _, setting := range []string{"cpuset.cpus", "cpuset.mems"} {
			if value, err := os.ReadFile(filepath.Join(group, "..", setting)); err == nil {
				if err := os.WriteFile(filepath.Join(group, setting), value, 0); err != nil {
					return err
				}
			}
		}
		if err := os.WriteFile(filepath.Join(group, "cgroup.procs"), []byte(strconv.Itoa(pid)), 0); err != nil {
			return err
		}
	}
	return nil
}

// cgroups lists the host's cgroups and all below them, parents first.
func (h *Host) cgroups() []string {
	var all []string
	recorded, _ := os.ReadFile(h.path("cgroups"))
	for group := range strings.FieldsSeq(string(recorded)) {
		_ = filepath.WalkDir(group, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				all = append(all, path)
			}
			return nil
		})
	}
	return all
}

// thaw frees processes that runc had frozen for a moment: under cgroup v1 not even SIGKILL ends those.
func (h *Host) thaw() {
	for _, group := range h.cgroups() {
		if state := filepath.Join(group, "freezer.state"); exists(state) {
			_ = os.WriteFile(state, []byte("THAWED"), 0)
		}
	}
}

func (h *Host) removeCgroups() error {
	for deadline := time.Now().Add(timeout); ; time.Sleep(20 * time.Millisecond) {
		var busy error
		for _, group := range slices.Backward(h.cgroups()) {
			if err := syscall.Rmdir(group); err != nil && !errors.Is(err, fs.ErrNotExist) {
				busy = &fs.PathError{Op: "remove", Path: group, Err: err}
			}
		}
		if busy == nil || time.Now().After(deadline) {
			return busy
		}
	}
}
