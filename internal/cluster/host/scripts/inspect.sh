# Prints what Pando must know of a node before it adopts it, as observe.sh does. It changes nothing.
# Argument: "etcd" if the host should have a stacked etcd. Standard input: kubeadm's configuration.
say() { printf '%s\n' "$*"; }
blob() { say "$1 $(base64 -w0)"; }
pid() { systemctl show -p MainPID --value "$1.service"; }
config=$(cat)

for service in kubelet containerd docker; do
	[ "$(pid $service)" != 0 ] || continue
	say "running $service"
	tr '\0' '\n' <"/proc/$(pid $service)/cmdline" | sed "1d; s/^/$service-argument /"
done
for program in kubeadm kubelet kubectl containerd containerd-shim-runc-v2 ctr runc; do
	if command -v $program >/dev/null; then say "found $program"; fi
done
for path in /etc/cni/net.d/*.conf /etc/cni/net.d/*.conflist /etc/cni/net.d/*.json; do [ ! -f "$path" ] || say "network $path"; done
for path in /etc/kubernetes/pki/*.key /etc/kubernetes/pki/etcd/*.key; do [ ! -f "$path" ] || say "key $path"; done
[ ! -f /var/lib/kubelet/config.yaml ] || blob kubelet-config </var/lib/kubelet/config.yaml
if command -v containerd >/dev/null; then
	say "containerd-version $(containerd --version)"
	containerd config dump 2>/dev/null | blob containerd-config
	containerd config default 2>/dev/null | blob containerd-defaults
fi

command -v kubeadm >/dev/null || exit 0
say "kubeadm-version $(kubeadm version -o short)"
kubeadm config print init-defaults --component-configs KubeletConfiguration,KubeProxyConfiguration 2>/dev/null | blob defaults
[ -f /etc/kubernetes/manifests/kube-apiserver.yaml ] || exit 0
for component in etcd kube-apiserver kube-controller-manager kube-scheduler; do
	[ ! -f /etc/kubernetes/manifests/$component.yaml ] || blob live-$component </etc/kubernetes/manifests/$component.yaml
done
# kubeadm writes where the kubelet looks, so it gets its own mount namespace.
say "$config" | unshare -m sh -euc '
	cd /etc/kubernetes
	mount -t tmpfs -o mode=700 pando manifests
	cd manifests
	cat >config
	kubeadm init phase control-plane all --config config >&2
	[ -z "$1" ] || kubeadm init phase etcd local --config config >&2
	for path in *.yaml; do echo "rendered-${path%.yaml} $(base64 -w0 <"$path")"; done' sh "$1" 2>/dev/null || say unrendered
