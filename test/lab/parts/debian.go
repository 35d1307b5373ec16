package parts

import (
	"context"
	"os"
	"regexp"
	"strings"
)

// The releases of Debian that parts come from.
const (
	debian12 = "bookworm"
	debian13 = "trixie"
)

// The masked units would reach for the kernel that all hosts share, or for a console that is not there.
const customizeRoot = `cd "$1"
for unit in systemd-udevd systemd-binfmt systemd-modules-load systemd-logind systemd-pstore systemd-random-seed console-getty nftables; do
	ln -sf /dev/null etc/systemd/system/$unit.service
done
for unit in getty.target apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer fstrim.timer; do
	ln -sf /dev/null etc/systemd/system/$unit
done
` + addLogins

// addLogins lets in root and ops with the lab's key, and removes what would be the same on every host.
const addLogins = `chroot . useradd --create-home --shell /bin/bash ops
echo 'ops ALL=(ALL) NOPASSWD: ALL' >etc/sudoers.d/ops
echo 'AuthorizedKeysFile /etc/ssh/authorized_keys' >etc/ssh/sshd_config.d/lab.conf
rm -rf etc/ssh/ssh_host_* var/lib/dbus/machine-id var/lib/dpkg var/cache/debconf`

// RootFS returns a bare Debian with systemd, sshd and a user ops who may use sudo.
// It has no Python, no working package manager and nothing of Kubernetes.
func RootFS(ctx context.Context) (string, error) {
	const packages = "systemd,systemd-sysv,dbus,openssh-server,sudo,iproute2,iptables,nftables,procps,kmod,curl,libseccomp2"
	return Cached("rootfs", []string{debian12, packages, customizeRoot}, func(dir string) error {
		if err := debootstrap(ctx, dir, debian12, "minbase", packages); err != nil {
			return err
		}
		return Run(ctx, "sh", "-euc", customizeRoot, "sh", dir)
	})
}

// debianPrograms returns Debian's packages for bundles, unpacked with their libraries.
func debianPrograms(ctx context.Context) (string, error) {
	const packages = "containerd,runc,containernetworking-plugins,haproxy,busybox-static,nftables,iptables"
	return unpacked(ctx, "debian", debian12, packages)
}

// unpacked returns a folder with the files of Debian's packages and of all that they depend on.
func unpacked(ctx context.Context, name, suite, packages string) (string, error) {
	return Cached(name, []string{suite, packages}, func(dir string) error {
		return debootstrap(ctx, dir, suite, "extract", packages)
	})
}

// debootstrap fills dir with packages from a suite, which may be a release's backports.
func debootstrap(ctx context.Context, dir, suite, variant, packages string) error {
	release := strings.TrimSuffix(suite, "-backports")
	args := []string{"--mount", "mmdebstrap", "--quiet", "--variant=" + variant, "--include=" + packages}
	if suite != release {
		args = append(args, `--setup-hook=sed -n '1s/ `+release+` / `+suite+` /p' "$1/etc/apt/sources.list" `+
			`>"$1/etc/apt/sources.list.d/backports.list"`)
	}
	args = append(args, release, dir)
	// A machine that runs Debian knows its best mirror. Elsewhere mmdebstrap has a default.
	if sources, err := os.ReadFile("/etc/apt/sources.list.d/debian.sources"); err == nil {
		if mirror := firstMirror.FindSubmatch(sources); mirror != nil {
			args = append(args, string(mirror[1]))
		}
	}
	// mmdebstrap mounts /dev and /proc below dir; in a namespace of its own, a kill leaves no mounts behind.
	return Run(ctx, "unshare", args...)
}

var firstMirror = regexp.MustCompile(`(?m)^URIs:\s*(https?://\S+/debian)/?\s`)
