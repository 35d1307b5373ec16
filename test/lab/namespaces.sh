# A namespace host's first process: it builds the host's view of the machine, then becomes systemd.
# It starts in the host's folder, in fresh namespaces. Arguments: name, address, internal address, IPv6 address or "".
name=$1 address=$2 internal=$3 ipv6=$4

hostname "$name"
ip -batch - <<END
link set lo up
link set eth0 up
link set eth1 up
address add $address/24 dev eth0
address add $internal/24 dev eth1
route add default via ${address%.*}.1
END
if [ -n "$ipv6" ]; then
	ip address add "$ipv6/64" dev eth0 nodad
	ip -6 route add default via "${ipv6%::*}::1"
fi

mount --make-rprivate /
mount -t overlay -o "lowerdir=$(readlink base),upperdir=upper,workdir=work" overlay root
mount --bind var root/var
mount -t sysfs -o ro sysfs root/sys
mount -t proc proc root/proc

# No disks and no console: only devices that hold nothing of the machine's.
mount -t tmpfs -o mode=755 tmpfs root/dev
for device in null zero full random urandom tty kmsg; do cp -a "/dev/$device" root/dev; done
mkdir root/dev/pts root/dev/shm
mount -t devpts -o newinstance,ptmxmode=666 devpts root/dev/pts
ln -s pts/ptmx root/dev/ptmx

cgroups=root/sys/fs/cgroup
if [ "$(wc -l </proc/self/cgroup)" = 1 ]; then
	mount -t cgroup2 cgroup2 $cgroups
else
	mount -t tmpfs -o mode=755 tmpfs $cgroups
	for controllers in $(cut -d: -f2 /proc/self/cgroup); do
		case $controllers in
		name=*) mount --mkdir -t cgroup -o "none,$controllers" cgroup "$cgroups/${controllers#name=}" ;;
		*) mount --mkdir -t cgroup -o "$controllers" cgroup "$cgroups/$controllers" ;;
		esac
	done
	mount --mkdir -t cgroup2 cgroup2 $cgroups/unified
fi

# Only the network's sysctls belong to the host, so the rest are read-only.
# Those that a kubelet insists on are ordinary files that already hold what it wants. So is the boot ID.
mount --bind root/proc/sys/net root/proc/sys/net
mount --rbind root/proc/sys root/proc/sys
mount -o remount,bind,ro root/proc/sys
mkdir -p sysctl
while read -r key value; do
	echo "$value" >"sysctl/${key##*/}"
	if [ -e "root/proc/sys/$key" ]; then mount --bind "sysctl/${key##*/}" "root/proc/sys/$key"; fi
done <<END
vm/overcommit_memory 1
vm/panic_on_oom 0
kernel/random/boot_id $(cat /proc/sys/kernel/random/uuid)
kernel/panic 10
kernel/panic_on_oops 1
kernel/keys/root_maxkeys 1000000
kernel/keys/root_maxbytes 25000000
END

cd root
pivot_root . mnt
umount --lazy /mnt
mount --make-rshared /
exec env -i container=pando-lab /sbin/init
