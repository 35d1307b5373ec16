# init_phase KUBEADM PHASE... runs a phase of kubeadm init with /run/pando/kubeadm.yaml, in a mount namespace of its own.
# Static pods go to /run/pando/manifests, where the kubelet does not look. A CA without its key is hidden, since
# kubeadm would take it for an external one, and ask for the certificates of a control plane.
rm -rf /run/pando/manifests
init_phase() {
	program=$1
	shift
	mkdir -p /run/pando/manifests /etc/kubernetes/manifests
	unshare -m sh -euc 'mount --bind /run/pando/manifests /etc/kubernetes/manifests
		[ -e /etc/kubernetes/pki/ca.key ] || mount --bind /dev/null /etc/kubernetes/pki/ca.crt
		exec "$@"' sh "$program" init phase "$@" --config /run/pando/kubeadm.yaml
}

