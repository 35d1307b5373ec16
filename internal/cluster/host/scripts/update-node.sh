# Puts a node's new programs and files in place, and restarts what reads them.
# Arguments: the node; "kubelet" to restart it with the configuration that the cluster publishes, or "";
# "all" or "static" to restart those pods, or ""; and the paths being updated.
node=$1 kubelet=$2 which=$3 services=''
shift 3
trap 'rm -rf /run/pando/kubeadm.yaml /run/pando/patches' EXIT
if [ -n "$kubelet" ]; then
	for path; do [ "$path" != /usr/local/bin/kubeadm ] || try "$path"; done
	# kubeadm rewrites the kubelet's flags in place.
	flags=/var/lib/kubelet/kubeadm-flags.env
	[ -e "$(beside $flags old)" ] || cp -p $flags "$(beside $flags old)"
	# It insists on a configuration to back up, and never removes the copy: so that goes in its own mount namespace.
	[ -e "$(live kubelet)" ] || restore kubelet
	mkdir -p /etc/kubernetes/tmp
	unshare -m sh -euc 'mount -t tmpfs pando /etc/kubernetes/tmp
		kubeadm upgrade node phase kubelet-config --config /run/pando/kubeadm.yaml
		kubeadm upgrade node phase post-upgrade --config /run/pando/kubeadm.yaml'
	sync -d /var/lib/kubelet/*.yaml $flags
fi
# This comes after kubeadm, which may need this node's API server, and before containerd's shim is replaced.
if [ -n "$which" ]; then
	stop_kubelet_and_pods "$node" "$which"
	kubelet=kubelet
fi
for path; do
	[ ! -e "$(beside "$path" next)" ] || services="$services $(reader_of "$path")"
	try "$path"
done
restart_services $services $kubelet
