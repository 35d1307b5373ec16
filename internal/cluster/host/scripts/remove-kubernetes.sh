# Stops Kubernetes and removes its data, leaving the host as an install did.
# Arguments: etcd's folder or "", and the files that kubeadm wrote.
etcd_dir=$1
shift
has() { command -v "$1" >/dev/null; }
quietly() { "$@" >/dev/null 2>&1 || true; }
# halt UNIT ends every process of a unit at once, and fails if it stays up.
halt() {
	quietly systemctl disable --no-reload "$1"
	quietly systemctl stop --no-block "$1"
	quietly systemctl kill -s KILL "$1"
	quietly systemctl stop "$1"
	quietly systemctl reset-failed "$1"
	if systemctl is-active -q "$1"; then
		echo "$1 does not stop" >&2
		return 1
	fi
}

halt kubelet.service
# A member of Kubespray's that has not become a static pod yet.
if [ -n "${etcd_dir:-${kept_dir:-}}" ] && [ -f /var/lib/pando/before-adoption/etc/etcd.env ] && [ -f /etc/etcd.env ]; then
	halt etcd.service
	rm -f /etc/systemd/system/etcd.service /etc/systemd/system/etcd.service.d/10-pando.conf /etc/etcd.env
fi
halt pando-network.service
halt kubepods.slice
halt containerd.service
# Under cgroup v1 systemd leaves the pods' cpuset and freezer groups, and the next kubelet would stall for seconds on each.
quietly find /sys/fs/cgroup -depth -type d -path '*/kubepods.slice*' -delete

for dir in /var/lib/kubelet/pods /var/lib/kubelet/plugins /run/containerd /run/pando; do unmount_below $dir; done
for namespace in /run/netns/cni-*; do quietly ip netns delete "${namespace##*/}"; done
for dir in /var/lib/kubelet /var/lib/cni /etc/cni/net.d /var/log/pods /var/log/containers /run/containerd /run/pando/ipam \
	/var/lib/pando/good /var/lib/pando/snapshots; do remove_tree $dir; done
if [ -n "$etcd_dir" ]; then
	remove_tree "$etcd_dir/member"
	quietly rmdir -- "$etcd_dir"
fi
rm -f -- "$@" /etc/pando/routes /var/lib/pando/mark.next /var/lib/pando/trial.json /etc/kubernetes/manifests/.*.pando-new

quietly ip link delete cni0
quietly ip link delete kube-ipvs0
quietly ip link delete flannel.1
quietly ip link delete flannel-v6.1
quietly ip route flush proto 80
for protocol in 80 81; do quietly ip -6 route flush proto $protocol; done
for table in 'ip pando' 'ip6 pando' 'ip kube-proxy' 'ip6 kube-proxy' 'inet kube-network-policies'; do
	quietly nft delete table $table
done
for tables in iptables ip6tables; do
	if has $tables-save && $tables-save 2>/dev/null | grep -q 'KUBE-\|CNI-\|pando-pods'; then
		$tables-save | grep -v 'KUBE-\|CNI-\|pando-pods' | $tables-restore
	fi
done
