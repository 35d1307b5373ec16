# Follows hosts.sh: runs kubeadm with the settings that Kubespray gives it, and adds what Kubespray adds afterwards.
token=abcdef.0123456789abcdef
certificate_key=$(on "$first" kubeadm certs certificate-key)
args() { for pair; do printf '{name: %s, value: "%s"}, ' "${pair%%=*}" "${pair#*=}"; done; }

# Each control plane's file has its own address as the endpoint, and its own pair for etcd.
configure_control_plane() {
	local pair=/etc/ssl/etcd/ssl/node-${names[$1]}
	put "$1" 644 /etc/kubernetes/kubescheduler-config.yaml <<END
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: /etc/kubernetes/scheduler.conf}
END
	put "$1" 640 /etc/kubernetes/kubeadm-config.yaml <<END
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
bootstrapTokens: [{token: $token}]
certificateKey: "$certificate_key"
localAPIEndpoint:
  advertiseAddress: "$1"
nodeRegistration: {ignorePreflightErrors: [$ignored]}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
clusterName: cluster.local
kubernetesVersion: $version
controlPlaneEndpoint: "$1:6443"
certificatesDir: /etc/kubernetes/ssl
networking: {podSubnet: 10.233.64.0/18, serviceSubnet: 10.233.0.0/18}
dns: {disabled: true}
etcd:
  external:
    endpoints: [$(for_control_planes '"https://ADDRESS:2379", ')]
    caFile: /etc/ssl/etcd/ssl/ca.pem
    certFile: $pair.pem
    keyFile: $pair-key.pem
apiServer:
  certSANs: [localhost, 127.0.0.1, "::1", $(for_control_planes 'NAME, ADDRESS, ')]
  extraArgs: [$(args bind-address=:: authorization-mode=Node,RBAC profiling=False request-timeout=1m0s \
		service-cluster-ip-range=10.233.0.0/18 kubelet-preferred-address-types=InternalDNS,InternalIP,Hostname)]
controllerManager:
  extraArgs: [$(args bind-address=:: cluster-cidr=10.233.64.0/18 service-cluster-ip-range=10.233.0.0/18 \
		allocate-node-cidrs=false configure-cloud-routes=false terminated-pod-gc-threshold=12500)]
scheduler:
  extraArgs: [$(args bind-address=:: config=/etc/kubernetes/kubescheduler-config.yaml)]
  extraVolumes:
  - name: kubescheduler-config
    hostPath: /etc/kubernetes/kubescheduler-config.yaml
    mountPath: /etc/kubernetes/kubescheduler-config.yaml
    readOnly: true
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
mode: iptables
hostnameOverride: ${names[$1]}
conntrack: {maxPerCore: 0, tcpEstablishedTimeout: 0s, tcpCloseWaitTimeout: 0s}
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
clusterDNS: [10.233.0.3]
failCgroupV1: false
END
}
for host in "${control_planes[@]}"; do configure_control_plane "$host"; done
on "$first" kubeadm init --config /etc/kubernetes/kubeadm-config.yaml --upload-certs >&2
stage initialised

for host in "${hosts[@]:1}"; do
	role=
	if is_control_plane "$host"; then
		role="controlPlane: {certificateKey: \"$certificate_key\", localAPIEndpoint: {advertiseAddress: $host}}"
	fi
	on "$host" "cat >/etc/kubernetes/kubeadm-client.conf && kubeadm join --config /etc/kubernetes/kubeadm-client.conf" >&2 <<END
apiVersion: kubeadm.k8s.io/v1beta4
kind: JoinConfiguration
caCertPath: /etc/kubernetes/ssl/ca.crt
discovery: {bootstrapToken: {apiServerEndpoint: "$first:6443", token: $token, unsafeSkipCAVerification: true}}
nodeRegistration: {ignorePreflightErrors: [$ignored, DirAvailable--etc-kubernetes-manifests]}
$role
END
	is_control_plane "$host" ||
		on "$host" "sed -i 's,server: .*,server: https://localhost:6443,' /etc/kubernetes/kubelet.conf && systemctl restart kubelet"
done
for host in "${control_planes[@]}"; do
	on "$host" "cd /etc/kubernetes && sed -i 's,server: .*,server: https://127.0.0.1:6443,' \
		admin.conf controller-manager.conf kubelet.conf scheduler.conf && systemctl restart kubelet"
done
kubectl get configmap kube-proxy -n kube-system -o yaml | sed 's,server: .*,server: https://127.0.0.1:6443,' |
	kubectl replace -f - >&2
kubectl delete pod -n kube-system -l k8s-app=kube-proxy >&2
stage joined

# Like Calico, the pod network is a DaemonSet that configures each node, and divides the range itself: host N has
# 10.233.7N.0/24. So it also reaches a node that is restored or joins later.
sed "s,IMAGE,$pause," <<'END' | kubectl apply -n kube-system -f - >&2
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: pod-network}
spec:
  selector: {matchLabels: {k8s-app: pod-network}}
  template:
    metadata: {labels: {k8s-app: pod-network}}
    spec:
      hostNetwork: true
      automountServiceAccountToken: false
      tolerations: [{operator: Exists}]
      containers:
      - name: node
        image: IMAGE
        env: [{name: ADDRESS, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}]
        securityContext: {capabilities: {add: [NET_ADMIN]}}
        volumeMounts: [{name: cni, mountPath: /cni}]
        command:
        - /bin/busybox
        - sh
        - -ec
        - |
          own=${ADDRESS##*.1}
          for n in 1 2 3 4 5 6 7 8 9; do
            [ $n = $own ] || /bin/busybox ip route replace 10.233.7$n.0/24 via ${ADDRESS%?}$n
          done
          echo '{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "cni0",
            "isDefaultGateway": true, "hairpinMode": true,
            "ipam": {"type": "host-local", "ranges": [[{"subnet": "10.233.7'$own'.0/24"}]]}}]}' >/cni/new
          /bin/busybox mv /cni/new /cni/10-bridge.conflist
          exec /pause
      volumes: [{name: cni, hostPath: {path: /etc/cni/net.d, type: DirectoryOrCreate}}]
END

# Unlike kubeadm's, this CoreDNS has a Service named coredns, at the third address.
coredns_image=$(on "$first" ctr -n k8s.io images ls -q | grep coredns:)
kubectl apply -n kube-system -f - >&2 <<END
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: coredns}}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: {name: "system:coredns"}
  rules: [{apiGroups: ["", discovery.k8s.io], resources: [endpointslices, namespaces, services], verbs: [list, watch]}]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: {name: "system:coredns"}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:coredns"}
  subjects: [{kind: ServiceAccount, name: coredns, namespace: kube-system}]
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: coredns}
  data: {Corefile: ".:53 {\n  ready\n  kubernetes cluster.local\n}\n"}
- apiVersion: v1
  kind: Service
  metadata: {name: coredns}
  spec: {clusterIP: 10.233.0.3, selector: {k8s-app: kube-dns}, ports: [{port: 53, protocol: UDP}]}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: coredns}
  spec:
    replicas: 2
    selector: {matchLabels: {k8s-app: kube-dns}}
    template:
      metadata: {labels: {k8s-app: kube-dns}}
      spec:
        serviceAccountName: coredns
        dnsPolicy: Default
        tolerations: [{key: node-role.kubernetes.io/control-plane}]
        containers:
        - name: coredns
          image: $coredns_image
          args: [-conf, /etc/coredns/Corefile]
          readinessProbe: {httpGet: {path: /ready, port: 8181}, periodSeconds: 2}
          volumeMounts: [{name: config, mountPath: /etc/coredns}]
        volumes: [{name: config, configMap: {name: coredns}}]
END
kubectl wait node --all --timeout 5m --for condition=Ready >&2
for workload in daemonset/kube-proxy daemonset/pod-network deployment/coredns; do
	kubectl rollout status -n kube-system $workload --timeout 5m >&2
done
stage ready
