//go:build linux

package lab

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// boot starts the host's first process in new namespaces. That process waits until it has
// its cgroups and cables, since its cgroup namespace must be rooted in the former.
func (h *Host) boot() error {
	console, err := os.Create(h.path("console"))
	if err != nil {
		return err
	}
	defer console.Close()
	//nolint:noctx // a host runs until it is stopped
	cmd := exec.Command("sh", "-c", `read -r _ && exec unshare --cgroup sh -euc "$@" </dev/null`, "sh",
		h.lab.Kind.machine().bootScript(), "boot", h.Name, h.Address, h.InternalAddress, h.lab.ipv6Of(h.number))
	cmd.Dir, cmd.Stdout, cmd.Stderr = h.dir, console, console
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Setsid:     true,
		Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWNS | syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC,
	}
	if h.lab.tethered {
		cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	}
	release, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	defer release.Close()
	started := make(chan error)
	go func() {
		// Pdeathsig follows the thread that started the process, so that thread has to stay.
		runtime.LockOSThread()
		started <- cmd.Start()
		_ = cmd.Wait()
	}()
	if err := <-started; err != nil {
		return err
	}

	pid := cmd.Process.Pid
	if err := os.WriteFile(h.path("pid"), fmt.Appendln(nil, pid, birth(pid)), 0o644); err != nil {
		return err
	}
	if err := h.enterCgroups(pid); err != nil {
		return err
	}
	var cables []string
	for i, n := range h.lab.networksOf(h.number) {
		cables = append(cables,
			fmt.Sprintf("link add %s type veth peer name eth%d address 02:77:00:00:%02[2]d:%02d netns %d",
				h.cable(i), i, h.number, pid),
			fmt.Sprintf("link set %s master %s up", h.cable(i), n.bridge))
	}
	if err := h.lab.ip(cables...); err != nil {
		return err
	}
	_, err = fmt.Fprintln(release)
	return err
}

// pid returns the ID of the host's first process, if that very process still runs.
func (h *Host) pid() (pid int, running bool) {
	text, _ := os.ReadFile(h.path("pid"))
	var born string
	_, err := fmt.Sscan(string(text), &pid, &born)
	return pid, err == nil && birth(pid) == born
}

// birth tells a process from a later one with its ID. It is empty for one that has ended.
func birth(pid int) string {
	const state, startTime = 0, 19 // among the fields after the name in proc_pid_stat(5)
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(stat[strings.LastIndex(string(stat), ")")+1:]))
	if len(fields) <= startTime || fields[state] == "Z" {
		return ""
	}
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(boot)) + "/" + fields[startTime]
}

// kill ends the first process, and the kernel then ends all others in its namespace.
func (h *Host) kill() error {
	for deadline := time.Now().Add(timeout); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		pid, running := h.pid()
		if !running {
			return nil
		}
		_ = syscall.Kill(pid, syscall.SIGKILL)
		h.thaw()
	}
	return errors.New("its processes do not end")
}
