//go:build e2e && linux

package lab

import (
	"errors"
	"testing"
)

func TestHostsWithTheirOwnKernel(t *testing.T) {
	for kind, security := range map[Kind]struct{ script, want string }{
		AppArmor: {"aa-enabled", "Yes"},
		SELinux:  {"getenforce", "Enforcing"},
	} {
		t.Run(string(kind), func(t *testing.T) {
			l := New(t, kind)
			require(t, l.Up(t.Context(), 1))
			mustLogin(t, l, "root@h1", "systemctl is-system-running --wait || systemctl --failed", "running")
			mustLogin(t, l, "root@h1", security.script, security.want)
			mustLogin(t, l, "ops@"+l.Host(1).InternalAddress, "sudo -n id -u", "0")
			mustLogin(t, l, "root@h1", "stat -f -c %T /sys/fs/cgroup", "cgroup2fs")
			mustLogin(t, l, "root@h1", "systemctl is-active systemd-resolved", "active")
			mustLogin(t, l, "root@h1", "command -v iptables nft", "/usr/sbin/nft")
			mustLogin(t, l, "root@h1", "! test -d /sys/module/br_netfilter && modprobe br_netfilter", "")
		})
	}
}

func TestAPowerCutLosesUnsyncedWrites(t *testing.T) {
	l := New(t, AppArmor)
	require(t, l.Up(t.Context(), 1))
	h := l.Host(1)
	// Without the kernel's timer, nothing is written back however slow this test is.
	_, err := h.Run(`sysctl vm.dirty_writeback_centisecs=0
		echo old | tee /var/synced /var/unsynced; sync
		echo new | dd of=/var/synced conv=notrunc,fsync
		echo new | dd of=/var/unsynced conv=notrunc`)
	require(t, err)
	mustLogin(t, l, "root@h1", "cat /var/synced /var/unsynced", "new\nnew")
	require(t, errors.Join(h.Stop(), h.Start()))
	mustLogin(t, l, "root@h1", "cat /var/synced /var/unsynced", "new\nold")
}
