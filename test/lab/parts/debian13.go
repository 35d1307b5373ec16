package parts

import (
	"context"
	"fmt"
)

// A host boots with a disk of its own, so it needs udev and a network manager. It has nft, and no iptables.
const serverPackages = "systemd,systemd-sysv,systemd-resolved,udev,dbus,openssh-server,sudo,iproute2,nftables," +
	"procps,kmod,curl,libseccomp2"

// User-mode Linux shows no clock speed in /proc/cpuinfo, and the kubelet does not start without one.
const customizeServer = `cd "$1"
chroot . systemctl enable --quiet systemd-networkd systemd-resolved
chroot . systemctl mask --quiet getty.target systemd-networkd-wait-online.service \
	apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer fstrim.timer
ln -sf ../run/systemd/resolve/stub-resolv.conf etc/resolv.conf
printf 'processor\t: 0\nphysical id\t: 0\ncore id\t\t: 0\ncpu MHz\t\t: 2000.000\n\n' >etc/cpuinfo
cat >etc/fstab <<END
/dev/ubda / ext4 defaults 0 0
/etc/cpuinfo /proc/cpuinfo none bind 0 0
END
` + addLogins

const installModules = `cp -a "$2/lib/modules" "$1/usr/lib/"
chroot "$1" depmod "$(ls "$2/lib/modules")"`

// ServerRootFS returns a Debian 13 for a host that boots Kernel, with that kernel's modules and the tools and the
// policy of a security module: apparmor or selinux. Like RootFS, it has a user ops and nothing of Kubernetes.
func ServerRootFS(ctx context.Context, securityModule string) (string, error) {
	system, err := serverSystem(ctx, securityModule)
	if err != nil {
		return "", err
	}
	kernel, err := Kernel(ctx)
	if err != nil {
		return "", err
	}
	return Cached("rootfs-"+securityModule, []string{system, kernel, installModules}, func(dir string) error {
		if err := Run(ctx, "cp", "-a", system+"/.", dir); err != nil {
			return err
		}
		return Run(ctx, "sh", "-euc", installModules, "sh", dir, kernel)
	})
}

func serverSystem(ctx context.Context, securityModule string) (string, error) {
	extra, ok := map[string]string{
		"apparmor": "apparmor",
		"selinux":  "selinux-policy-default,policycoreutils",
	}[securityModule]
	if !ok {
		return "", fmt.Errorf("the lab has no security module %q: use apparmor or selinux", securityModule)
	}
	packages := serverPackages + "," + extra
	return Cached("debian13-"+securityModule, []string{debian13, packages, customizeServer}, func(dir string) error {
		if err := debootstrap(ctx, dir, debian13, "minbase", packages); err != nil {
			return err
		}
		return Run(ctx, "sh", "-euc", customizeServer, "sh", dir)
	})
}
