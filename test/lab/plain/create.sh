# Builds a cluster as kubeadm's guide does, with no Pando: files to all hosts at once, init, then each join.
install() {
	tar -C "$parts" -c bin cni | on "$1" 'mkdir -p /opt/cni && tar -C /usr/local -x && mv /usr/local/cni /opt/cni/bin'
	on "$1" sh -e <<END
mkdir -p /etc/containerd /etc/cni/net.d
cat >/etc/containerd/config.toml <<EOF
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$pause"
restrict_oom_score_adj = true
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options.SystemdCgroup = true
EOF
cat >/etc/systemd/system/containerd.service <<EOF
[Service]
Type=notify
ExecStart=/usr/local/bin/containerd
Delegate=yes
KillMode=process
Restart=always
[Install]
WantedBy=multi-user.target
EOF
cat >/etc/systemd/system/kubelet.service <<'EOF'
[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart=/usr/local/bin/kubelet --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf --config=/var/lib/kubelet/config.yaml \$KUBELET_KUBEADM_ARGS
Restart=always
RestartSec=10
[Install]
WantedBy=multi-user.target
EOF
echo net.ipv4.ip_forward=1 >/etc/sysctl.d/kubernetes.conf
sysctl -q -p /etc/sysctl.d/kubernetes.conf
systemctl -q enable kubelet containerd
systemctl start containerd
END
	import_images "$1"
}
each install
stage installed

# Named only if kubeadm would pick another, since a named tag would also stay through an upgrade.
etcd_tag=$etcd
default_images=$(on "$first" kubeadm config images list --kubernetes-version "$version")
if [[ $default_images == *"/etcd:$etcd"* ]]; then etcd_tag=; fi

token=abcdef.0123456789abcdef
certificate_key=$(on "$first" kubeadm certs certificate-key)
on "$first" 'cat >kubeadm.yaml && kubeadm init --config kubeadm.yaml --upload-certs' >&2 <<END
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
bootstrapTokens: [{token: $token}]
certificateKey: "$certificate_key"
nodeRegistration: {ignorePreflightErrors: [$ignored]}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: $version
controlPlaneEndpoint: $first:6443
networking: {podSubnet: 10.244.0.0/16}
etcd: {local: {imageTag: "$etcd_tag"}}
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
evictionHard: {nodefs.available: 0%, nodefs.inodesFree: 0%, imagefs.available: 0%, imagefs.inodesFree: 0%}
imageGCHighThresholdPercent: 100
failCgroupV1: false
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
mode: nftables
conntrack: {maxPerCore: 0, tcpEstablishedTimeout: 0s, tcpCloseWaitTimeout: 0s}
END
stage initialised

for ((i = 1; i < ${#hosts[@]}; i++)); do
	role=()
	if ((i < planes)); then role=(--control-plane --certificate-key "$certificate_key"); fi
	on "${hosts[i]}" kubeadm join "$first:6443" --token $token --discovery-token-unsafe-skip-ca-verification \
		--ignore-preflight-errors $ignored "${role[@]}" >&2
done
stage joined

kubectl wait node --all --timeout 5m "'--for=jsonpath={.spec.podCIDR}'" >&2
ranges=$(kubectl get nodes --no-headers -o "'custom-columns=A:.status.addresses[0].address,R:.spec.podCIDR'")
network() {
	while read -r address range; do
		if [[ $address != "$1" ]]; then
			echo "ip route replace $range via $address"
			continue
		fi
		echo "cat >/etc/cni/net.d/10-bridge.conflist <<EOF
{\"cniVersion\": \"1.0.0\", \"name\": \"pods\", \"plugins\": [{\"type\": \"bridge\", \"bridge\": \"cni0\", \"isDefaultGateway\": true,
  \"hairpinMode\": true, \"ipam\": {\"type\": \"host-local\", \"ranges\": [[{\"subnet\": \"$range\"}]]}}]}
EOF"
	done <<<"$ranges" | on "$1" sh -e
}
each network
kubectl wait node --all --timeout 5m --for condition=Ready >&2
kubectl wait pod --all --timeout 5m --for condition=Ready -n kube-system >&2
stage ready
