# Prints what Pando must know of a node before it adopts it, as observe.sh does. It changes nothing.
say() { printf '%s\n' "$*"; }
blob() { say "$1 $(base64 -w0)"; }
pid() { systemctl show -p MainPID --value "$1.service"; }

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
kubelet_config=/var/lib/kubelet/config.yaml
if grep -qsaF -- --config=/etc/kubernetes/kubelet-config.yaml "/proc/$(pid kubelet)/cmdline"; then
	kubelet_config=/etc/kubernetes/kubelet-config.yaml
fi
# An adoption that was cut short may have replaced the kubelet's unit already, so this goes by the files.
if [ -f /etc/kubernetes/kubelet.env ] && [ -L /etc/kubernetes/pki ] && [ ! -f /var/lib/pando/mark.json ]; then
	say kubespray
	[ ! -f /etc/ssl/etcd/ssl/ca.pem ] || blob kubespray-etcd-ca </etc/ssl/etcd/ssl/ca.pem
	# Of this file, which may hold a token, only the endpoint and the host's own address are printed.
	sed -n 's/^ *\(controlPlaneEndpoint\|advertiseAddress\): *"\{0,1\}\([^" ]*\).*/kubespray-\1 \2/p' \
		/etc/kubernetes/kubeadm-config.yaml 2>/dev/null || true
	! systemctl is-enabled -q k8s-certs-renew.timer 2>/dev/null || say renewal-timer
fi
[ ! -f $kubelet_config ] || blob kubelet-config <$kubelet_config
if command -v containerd >/dev/null; then
	say "containerd-version $(containerd --version)"
	containerd config dump 2>/dev/null | blob containerd-config
	containerd config default 2>/dev/null | blob containerd-defaults
fi

if command -v kubeadm >/dev/null; then
	say "kubeadm-version $(kubeadm version -o short)"
	kubeadm config print init-defaults --component-configs KubeletConfiguration,KubeProxyConfiguration 2>/dev/null | blob defaults
fi
for component in etcd kube-apiserver kube-controller-manager kube-scheduler; do
	[ ! -f /etc/kubernetes/manifests/$component.yaml ] || blob live-$component </etc/kubernetes/manifests/$component.yaml
done
