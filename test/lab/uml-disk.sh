# Writes the disk of a host with a kernel of its own. It runs in a mount namespace of its own.
# Arguments: the host's folder, the shared root file system, the security module.
cd "$1"
mount -t overlay -o "lowerdir=$2,upperdir=upper,workdir=work,metacopy=on" overlay root
if [ "$3" = selinux ]; then
	sed -i 's/^SELINUX=.*/SELINUX=enforcing/' root/etc/selinux/config
	chroot root setfiles -F /etc/selinux/default/contexts/files/file_contexts /
fi
# The file is sparse. It is large so that the kubelet's default eviction thresholds are far away.
mkdir disks
mke2fs -q -t ext4 -d root disks/disk 16G
