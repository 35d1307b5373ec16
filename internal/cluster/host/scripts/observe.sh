# Prints all that Pando wants to know of a host, as lines of "KEY VALUE". It changes nothing.
# Arguments: a name to resolve, etcd's folder or "", and the paths of the managed files.
name=$1 etcd_dir=$2
shift 2
say() { printf '%s\n' "$*"; }
each() { while IFS= read -r line; do say "$1 $line"; done; }
blob() { [ ! -f "$2" ] || say "$1 $(base64 -w0 <"$2")"; }
has() { command -v "$1" >/dev/null; }
feature() { [ -e "$2" ] || [ -d "/sys/module/$1" ] || grep -qw "$1" /proc/filesystems || modprobe -n "$1" 2>/dev/null || say "no-feature $1"; }

# The units come first: once a step is seen to have ended, all that follows shows its work.
if [ -d /run/systemd/system ]; then
	say systemd
	systemctl show -p Id,LoadState,ActiveState,UnitFileState,Description \
		pando-step.service containerd.service kubelet.service pando-proxy.service pando-network.service \
		pando-service-route.service | each unit
	say "unit "
	[ "$(systemctl is-system-running)" != stopping ] || say shutting-down
fi
say "time $(date +%s)"
say "uname $(uname -mr)"
blob mark /var/lib/pando/mark.json
blob receipt /var/lib/pando/receipt.json
blob staged /var/lib/pando/.receipt.json.pando-next
blob trial /var/lib/pando/trial.json
blob os-release /etc/os-release
blob kubelet-flags /var/lib/kubelet/kubeadm-flags.env
blob machine-id /etc/machine-id
say "boot-id $(cat /proc/sys/kernel/random/boot_id)"
blob ca /etc/kubernetes/pki/ca.crt
blob serving-cert /etc/kubernetes/pki/apiserver.crt
blob admin /etc/kubernetes/admin.conf
blob etcd-ca /etc/kubernetes/pki/etcd/ca.crt
blob etcd-cert /etc/kubernetes/pki/etcd/healthcheck-client.crt
blob etcd-key /etc/kubernetes/pki/etcd/healthcheck-client.key

for tool in ip mount umount losetup flock unshare find; do has $tool || say "no-tool $tool"; done
[ "$(cat /sys/fs/selinux/enforce 2>/dev/null)" != 1 ] || has restorecon || say "no-tool restorecon"
has iptables || say no-iptables
has nft || has iptables || say no-firewall
if has ip; then
	ip -o -4 addr show | each address
	ip -4 route show default | each default-route
fi
getent ahostsv4 "$name" 2>/dev/null | each resolved
# This is kubeadm's choice of the file that the kubelet hands to pods.
if systemctl is-active -q systemd-resolved 2>/dev/null; then
	blob resolv-conf /run/systemd/resolve/resolv.conf
else
	blob resolv-conf /etc/resolv.conf
fi
port_check() { [ ! -e /run/systemd/transient/pando-port-check.service ] || say port-check; }
port_check
grep -h ' 0A ' /proc/net/tcp /proc/net/tcp6 2>/dev/null | each listener
port_check
sed 1d /proc/swaps 2>/dev/null | each swap
grep '^MemTotal:' /proc/meminfo | each memory
grep '^CapBnd:' /proc/1/status | each capabilities
stat -f -c 'disk %a %S' /var/lib
if [ -f /sys/fs/cgroup/cgroup.controllers ]; then
	each cgroups </sys/fs/cgroup/cgroup.controllers
else
	say cgroup-v1
	for controller in cpu cpuset memory pids; do [ ! -f /sys/fs/cgroup/$controller/tasks ] || say "cgroups $controller"; done
fi
feature overlay /sys/fs/overlay
feature br_netfilter /proc/sys/net/bridge

for path; do
	if [ -f "$path" ]; then
		say "file $(sha256sum <"$path" | cut -c-64) $(stat -L -c %a -- "$path") $path"
	elif [ -e "$path" ]; then
		say "file none 0 $path"
	fi
done
for list in files programs; do
	[ ! -f /var/lib/pando/$list ] || while IFS= read -r path; do
		if [ -e "$path" ]; then say "owned-$list $path"; fi
	done </var/lib/pando/$list
done
for path in /usr/local/bin/* /opt/cni/bin/*; do [ ! -x "$path" ] || say "program $path"; done
[ ! -f /var/lib/pando/restart ] || each restart </var/lib/pando/restart
for root in /var/lib/pando/haproxy /opt/pando/haproxy/*; do [ ! -d "$root" ] || say "haproxy $root"; done
if ! grep -qs '"versions"' /var/lib/pando/receipt.json; then
	version() { say "version $1 $(shift && "$@" 2>&1 </dev/null | head -n 1)"; }
	! has containerd || version containerd containerd --version
	! has runc || version runc runc --version
	[ ! -x /opt/cni/bin/bridge ] || version cni-plugins /opt/cni/bin/bridge
	[ ! -d /var/lib/pando/haproxy ] || version haproxy chroot /var/lib/pando/haproxy /usr/local/sbin/haproxy -v
fi
for path in /etc/cni/net.d/*.conf /etc/cni/net.d/*.conflist /etc/cni/net.d/*.json; do [ ! -f "$path" ] || say "cni-config $path"; done
for path in /etc/containerd/conf.d/*.toml; do [ ! -f "$path" ] || say containerd-drop-in; done
blob haproxy-config /etc/pando/haproxy/haproxy.cfg
if [ -f /etc/cni/net.d/10-pando.conflist ] && [ -f /etc/pando/routes ]; then
	blob cni /etc/cni/net.d/10-pando.conflist
	say "routes $(sha256sum </etc/pando/routes | cut -c-64)"
fi

for component in etcd kube-apiserver kube-controller-manager kube-scheduler kubelet; do
	[ -f $good/$component ] || continue
	say "revision $component $(head -n 1 $good/$component)"
	[ "$(sed 1d $good/$component)" = "$(cat "$(live $component)" 2>/dev/null)" ] || say "drifted $component"
done
[ ! -f $good/kubelet ] || [ -e "$(live kubelet)" ] || say kubelet-config-lost
grep -s '^    image: ' $good/etcd | each etcd-image
find /var/lib/pando/snapshots -name 'before-*.db' -mmin -60 2>/dev/null | each snapshot

if [ -n "$etcd_dir" ]; then
	if [ -e "$etcd_dir/member" ]; then say etcd-data; else say no-etcd-data; fi
fi
if [ ! -f /var/lib/pando/mark.json ]; then
	for dir in /usr/local/bin /opt/cni/bin /opt/pando; do
		existing=$dir
		while [ ! -d "${existing:-/}" ]; do existing=${existing%/*}; done
		case ,$(findmnt -n -o OPTIONS -T "${existing:-/}" 2>/dev/null | tail -n 1), in *,ro,* | *,noexec,*) say "unusable $dir" ;; esac
	done
	read_mounts
	for dir in /var/lib/kubelet /var/lib/containerd /var/lib/cni /etc/cni/net.d /etc/kubernetes/manifests; do
		[ ! -d $dir ] || [ -z "$(each_entry "$(readlink -f $dir)" say)" ] || say "occupied $dir"
	done
	for path in /etc/kubernetes/admin.conf /etc/kubernetes/kubelet.conf /etc/kubernetes/pki/ca.key; do
		[ ! -e $path ] || say "occupied $path"
	done
elif systemctl is-active -q containerd && images=$(timeout 20 ctr -n k8s.io images ls 2>/dev/null); then
	say images
	say "$images" | each image
fi
