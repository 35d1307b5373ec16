# HAProxy runs from a copy of its image, so that it is up before containerd and outlives it. The copy is below /opt,
# where SELinux policies let systemd run a program, and which is seldom mounted noexec.

# unpack_haproxy IMAGE ROOT makes ROOT a copy of the image, whole or not at all.
unpack_haproxy() {
	[ ! -d "$2" ] || return 0
	(umask 022 && mkdir -p /run/pando/haproxy "${2%/*}")
	ctr -n k8s.io images unmount --rm /run/pando/haproxy >/dev/null 2>&1 || true
	ctr -n k8s.io images mount "$1" /run/pando/haproxy >/dev/null
	rm -rf "$2.new"
	cp -RPp /run/pando/haproxy "$2.new"
	ctr -n k8s.io images unmount --rm /run/pando/haproxy >/dev/null
	chmod 755 "$2.new"
	# systemd would make the mount points itself, but SELinux may not let it.
	(umask 022 && cd "$2.new" && mkdir -p etc/haproxy proc sys dev run tmp)
	[ ! -e /sys/fs/selinux/enforce ] || ! command -v restorecon >/dev/null || restorecon -RF /opt/pando
	find "$2.new" -type f -exec sync -d -- {} +
	mv "$2.new" "$2"
}

# prune_haproxy ROOT removes every other copy. Each is renamed first, so that no part of one passes for a whole.
prune_haproxy() {
	for root in /opt/pando/haproxy/* /var/lib/pando/haproxy; do
		[ "$root" != "$1" ] && [ -d "$root" ] || continue
		rm -rf "$root.old"
		mv "$root" "$root.old"
		rm -rf "$root.old"
	done
}
