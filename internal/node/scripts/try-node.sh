# Puts a node's new programs and files in place, and restarts what reads them.
# Arguments: "kubelet" to restart it with the configuration that the cluster publishes, or ""; and the paths on trial.
kubelet=$1 services=
shift
trap 'rm -f /run/pando/kubeadm.yaml' EXIT
for path; do
	[ ! -e "$(beside "$path" next)" ] || services="$services $(reader_of "$path")"
	try "$path"
done
if [ -n "$kubelet" ]; then
	# kubeadm rewrites the kubelet's flags in place.
	flags=/var/lib/kubelet/kubeadm-flags.env
	[ -e "$(beside $flags old)" ] || cp -p $flags "$(beside $flags old)"
	# It insists on a configuration to back up, and never removes the copy: so that goes where nobody else sees it.
	[ -e "$(live kubelet)" ] || restore kubelet
	mkdir -p /etc/kubernetes/tmp
	unshare -m sh -euc 'mount -t tmpfs pando /etc/kubernetes/tmp
		kubeadm upgrade node phase kubelet-config --config /run/pando/kubeadm.yaml
		kubeadm upgrade node phase post-upgrade --config /run/pando/kubeadm.yaml'
	sync -d /var/lib/kubelet/*.yaml $flags
fi
restart_services $services $kubelet
