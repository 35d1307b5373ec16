
# Follows inspect.sh: prints the manifests that kubeadm would write on a control plane.
# Argument: "etcd" if the host should have a stacked etcd. Standard input: kubeadm's configuration.
config=$(cat)
command -v kubeadm >/dev/null && [ -f /etc/kubernetes/manifests/kube-apiserver.yaml ] || exit 0
# kubeadm writes where the kubelet looks, so it gets its own mount namespace.
say "$config" | unshare -m sh -euc '
	cd /etc/kubernetes
	mount -t tmpfs -o mode=700 pando manifests
	cd manifests
	cat >config
	kubeadm init phase control-plane all --config config >&2
	[ -z "$1" ] || kubeadm init phase etcd local --config config >&2
	for path in *.yaml; do echo "rendered-${path%.yaml} $(base64 -w0 <"$path")"; done' sh "$1" 2>/dev/null || say unrendered
