# The first process of a host with a kernel of its own, whose security module is $lsm.
# It starts in the host's folder, in fresh namespaces.
mount --make-rprivate /
# The kernel keeps the host's memory in a file.
mount -t tmpfs -o size=4g tmpfs work
# The host's syncs need only reach this machine's page cache, which outlives a power cut. A volatile overlay drops
# them there. Otherwise etcd would stall whenever anything else keeps this machine's disk busy.
rm -rf volatile
mkdir volatile
mount -t overlay -o lowerdir=upper,upperdir=disks,workdir=volatile,volatile overlay root

# The kernel reads and writes each cable's frames itself, under the cable's own MAC address.
set --
for n in 0 1; do
	ip link set "eth$n" addrgenmode none up
	mac=$(ip -brief link show "eth$n" | awk '{print $3}')
	set -- "$@" "vec$n:transport=raw,ifname=eth$n,mac=$mac,gro=1"
done

# Each system call is a round trip between two processes, which is several times quicker if both are on one CPU.
cpu=$(taskset -cp $$ | sed 's/.*: //' | tr , '\n' | awk -F- '{for (n = $1; n <= $NF; n++) print n}' | shuf -n 1)

# The masked unit has nothing to do here, and fails under Debian's SELinux policy.
TMPDIR=$PWD/work taskset -c "$cpu" ./linux mem=3G ncpus=1 seccomp=on uml_dir=work ubd0=root/disk \
	root=/dev/ubda rw con=null con0=null,fd:1 "lsm=$lsm" systemd.mask=systemd-network-generator.service "$@"
