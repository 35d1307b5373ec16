# Gives each host the programs, files and services that it has from Kubespray before kubeadm runs.
control_planes=("${hosts[@]:0:planes}")
declare -A names
for host in "${hosts[@]}"; do names[$host]=$(on "$host" hostname); done
is_control_plane() { [[ " ${control_planes[*]} " == *" $1 "* ]]; }
put() { on "$1" "install -D -m $2 /dev/null $3 && cat >$3"; }
# for_control_planes FORMAT prints FORMAT for each, with its ADDRESS, NAME and NUMBER.
for_control_planes() {
	local i line
	for i in "${!control_planes[@]}"; do
		line=${1//ADDRESS/${hosts[i]}}
		line=${line//NAME/${names[${hosts[i]}]}}
		printf '%b' "${line//NUMBER/$((i + 1))}"
	done
}

# etcd has a CA of its own, and three pairs for each host. All of them have the same names in them.
pki=$(mktemp -d)
trap 'rm -rf "$pki"' EXIT
openssl req -x509 -newkey rsa:2048 -nodes -days 36500 -subj /CN=etcd-ca -keyout "$pki/ca-key.pem" -out "$pki/ca.pem"
cat >"$pki/extensions" <<END
basicConstraints = CA:FALSE
extendedKeyUsage = clientAuth, serverAuth
subjectAltName = $(for_control_planes DNS:NAME,IP:ADDRESS,)DNS:localhost,IP:127.0.0.1
END
for host in "${control_planes[@]}"; do
	for use in member admin node; do
		pair=$use-${names[$host]}
		openssl req -new -newkey rsa:2048 -nodes -subj "/CN=etcd-$pair" -keyout "$pki/$pair-key.pem" |
			openssl x509 -req -days 36500 -CA "$pki/ca.pem" -CAkey "$pki/ca-key.pem" -CAcreateserial \
				-extfile "$pki/extensions" -out "$pki/$pair.pem"
	done
done

install_containerd() {
	tar -C "$parts" -c bin cni | on "$1" 'mkdir -p /opt/cni && tar -C /usr/local -x && mv /usr/local/cni /opt/cni/bin'
	tar -C "$containerd_folder" -c . | on "$1" tar -C /usr/local/bin -x
	# The lab's hosts cannot raise a limit, so that for open files is lower than Kubespray's.
	on "$1" 'mkdir -p /etc/containerd && ctr oci spec | sed "s/: 1024\b/: 16384/" >/etc/containerd/cri-base.json'
	put "$1" 640 /etc/containerd/config.toml <<END
version = 3
[plugins."io.containerd.cri.v1.runtime"]
enable_unprivileged_ports = false
enable_unprivileged_icmp = false
restrict_oom_score_adj = true
[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
base_runtime_spec = "/etc/containerd/cri-base.json"
options = {SystemdCgroup = true, BinaryName = "/usr/local/bin/runc"}
[plugins."io.containerd.cri.v1.images"]
pinned_images.sandbox = "$pause"
registry.config_path = "/etc/containerd/certs.d"
END
	put "$1" 640 /etc/containerd/certs.d/docker.io/hosts.toml <<END
server = "https://docker.io"
[host."http://10.77.0.1:5000"]
capabilities = ["pull", "resolve"]
skip_verify = false
END
	put "$1" 644 /etc/systemd/system/containerd.service <<END
[Service]
Type=notify
ExecStart=/usr/local/bin/containerd
Delegate=yes
KillMode=process
Restart=always
[Install]
WantedBy=multi-user.target
END
	on "$1" systemctl -q enable --now containerd
	import_images "$1"
}

install_etcd() {
	local name=${names[$1]} ssl=/etc/ssl/etcd/ssl members
	members=$(for_control_planes etcdNUMBER=https://ADDRESS:2380,)
	tar -C "$pki" -c . | on "$1" "mkdir -p $ssl && tar -C $ssl -x && useradd -r etcd && chown -R etcd /etc/ssl/etcd"
	put "$1" 755 /usr/local/bin/etcd <"$etcd_program"
	put "$1" 640 /etc/etcd.env <<END
ETCD_NAME=$(tr , '\n' <<<"$members" | grep -F "//$1:" | cut -d= -f1)
ETCD_DATA_DIR=/var/lib/etcd
ETCD_INITIAL_CLUSTER=${members%,}
ETCD_INITIAL_CLUSTER_STATE=new
ETCD_INITIAL_CLUSTER_TOKEN=k8s_etcd
ETCD_LISTEN_CLIENT_URLS=https://$1:2379,https://127.0.0.1:2379
ETCD_ADVERTISE_CLIENT_URLS=https://$1:2379
ETCD_LISTEN_PEER_URLS=https://$1:2380
ETCD_INITIAL_ADVERTISE_PEER_URLS=https://$1:2380
ETCD_HEARTBEAT_INTERVAL=250
ETCD_ELECTION_TIMEOUT=5000
ETCD_AUTO_COMPACTION_RETENTION=8
ETCD_SNAPSHOT_COUNT=100000
ETCD_QUOTA_BACKEND_BYTES=2147483648
ETCD_METRICS=basic
ETCD_PROXY=off
$([[ $etcd != 3.5.* ]] || echo ETCD_ENABLE_V2=true)
ETCD_EXPERIMENTAL_INITIAL_CORRUPT_CHECK=True
ETCD_EXPERIMENTAL_WATCH_PROGRESS_NOTIFY_INTERVAL=5s
$(for side in '' PEER_; do
		echo "ETCD_${side}CLIENT_CERT_AUTH=true"
		echo "ETCD_${side}TRUSTED_CA_FILE=$ssl/ca.pem"
		echo "ETCD_${side}CERT_FILE=$ssl/member-$name.pem"
		echo "ETCD_${side}KEY_FILE=$ssl/member-$name-key.pem"
	done)
ETCDCTL_ENDPOINTS=https://127.0.0.1:2379
ETCDCTL_CACERT=$ssl/ca.pem
ETCDCTL_CERT=$ssl/admin-$name.pem
ETCDCTL_KEY=$ssl/admin-$name-key.pem
END
	put "$1" 644 /etc/systemd/system/etcd.service <<END
[Service]
Type=notify
EnvironmentFile=/etc/etcd.env
ExecStart=/usr/local/bin/etcd
Restart=always
RestartSec=10s
[Install]
WantedBy=multi-user.target
END
	on "$1" systemctl -q enable --now etcd
}

# The kubelet never reads the file that kubeadm writes. The last host has a setting of its own, as from host_vars.
install_kubelet() {
	local pods=110
	if [[ $1 == "${hosts[-1]}" ]]; then pods=60; fi
	on "$1" 'useradd -r kube && mkdir -p /etc/kubernetes/ssl /etc/kubernetes/manifests /etc/cni/net.d &&
		chown kube /etc/kubernetes /etc/kubernetes/manifests /etc/cni/net.d && ln -s /etc/kubernetes/ssl /etc/kubernetes/pki &&
		echo net.ipv4.ip_forward=1 >>/etc/sysctl.conf && sysctl -q -p'
	put "$1" 600 /etc/kubernetes/kubelet-config.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: "$1"
authentication: {anonymous: {enabled: false}, webhook: {enabled: true}, x509: {clientCAFile: /etc/kubernetes/ssl/ca.crt}}
authorization: {mode: Webhook}
cgroupDriver: systemd
clusterDNS: [10.233.0.3]
clusterDomain: cluster.local
eventRecordQPS: 50
containerRuntimeEndpoint: unix:///var/run/containerd/containerd.sock
evictionHard: {nodefs.available: 0%, nodefs.inodesFree: 0%, imagefs.available: 0%, imagefs.inodesFree: 0%}
failCgroupV1: false
imageGCHighThresholdPercent: 100
kubeReserved: {cpu: 100m, memory: 256Mi, ephemeral-storage: 500Mi, pid: "1000"}
kubeletCgroups: /system.slice/kubelet.service
maxPods: $pods
nodeStatusUpdateFrequency: 10s
protectKernelDefaults: true
readOnlyPort: 0
resolvConf: /etc/resolv.conf
rotateCertificates: true
shutdownGracePeriod: 60s
shutdownGracePeriodCriticalPods: 20s
staticPodPath: /etc/kubernetes/manifests
systemReserved: {cpu: 500m, memory: 512Mi, ephemeral-storage: 500Mi, pid: "1000"}
END
	put "$1" 600 /etc/kubernetes/kubelet.env <<END
KUBELET_ARGS="--v=2 --node-ip=$1 --hostname-override=${names[$1]} \\
--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --config=/etc/kubernetes/kubelet-config.yaml \\
--kubeconfig=/etc/kubernetes/kubelet.conf --runtime-cgroups=/system.slice/containerd.service"
END
	put "$1" 644 /etc/systemd/system/kubelet.service <<'END'
[Service]
EnvironmentFile=-/etc/kubernetes/kubelet.env
ExecStart=/usr/local/bin/kubelet $KUBELET_ARGS
Restart=always
RestartSec=10s
[Install]
WantedBy=multi-user.target
END
	on "$1" systemctl -q enable kubelet
}

install_nginx() {
	on "$1" ctr -n k8s.io images import - <"$nginx_archive" >/dev/null
	put "$1" 755 /etc/nginx/nginx.conf <<END
load_module /stream.so;
user root;
pid /tmp/nginx.pid;
events {}
stream {
  upstream api {
    least_conn;
$(for_control_planes '    server ADDRESS:6443;\n')
  }
  server { listen 127.0.0.1:6443; proxy_pass api; proxy_connect_timeout 1s; }
}
END
	put "$1" 640 /etc/kubernetes/manifests/nginx-proxy.yml <<END
apiVersion: v1
kind: Pod
metadata: {name: nginx-proxy, namespace: kube-system}
spec:
  hostNetwork: true
  containers:
  - name: nginx-proxy
    image: $nginx_image
    args: [-e, stderr, -g, "daemon off;"]
    volumeMounts: [{name: config, mountPath: /etc/nginx}]
  volumes: [{name: config, hostPath: {path: /etc/nginx}}]
END
}

install_host() {
	install_containerd "$1"
	install_kubelet "$1"
	if is_control_plane "$1"; then install_etcd "$1"; else install_nginx "$1"; fi
}
each install_host
# With the v2 API on, this check leaves a request of that API in etcd's log.
on "$first" "cd /etc/ssl/etcd/ssl && curl -fsS --retry 30 --retry-delay 1 --retry-all-errors --cacert ca.pem \
	--cert member-${names[$first]}.pem --key member-${names[$first]}-key.pem https://127.0.0.1:2379/health" >&2
stage installed
