# Three control planes and two workers. Only version and hosts are required: see docs/clusters.md.
#
#   pando cluster plan  -f examples/cluster.yaml
#   pando cluster apply -f examples/cluster.yaml
apiVersion: pando.dev/v1alpha1
kind: Cluster
metadata:
  name: edge
spec:
  version: v1.37.3
  ssh:
    user: ops # root, or a user who may sudo
  hosts:
  - {name: cp1, address: 192.0.2.11, roles: [control-plane]}
  - {name: cp2, address: 192.0.2.12, roles: [control-plane]}
  - {name: cp3, address: 192.0.2.13, roles: [control-plane]}
  - {name: w1, address: 192.0.2.21, roles: [worker], labels: {disk: ssd}}
  - name: w2
    address: 192.0.2.22
    roles: [worker]
    taints: [{key: gpu, effect: NoSchedule}]
    state: present # absent drains the host, and takes it out
  network:
    policy: true # enforce NetworkPolicy; docs/network.md has more
  registries:
  - {name: docker.io, mirrors: [https://mirror.example]}
  files:
  - path: /etc/kubernetes/audit-policy.yaml
    roles: [control-plane]
    content: |
      apiVersion: audit.k8s.io/v1
      kind: Policy
      rules:
      - {level: Metadata, verbs: [create, update, patch, delete]}
  kubeadm:
    clusterConfiguration:
      apiServer:
        certSANs: [api.edge.example]
        extraArgs:
        - {name: audit-policy-file, value: /etc/kubernetes/audit-policy.yaml}
        - {name: audit-log-path, value: "-"}
    kubeletConfiguration:
      maxPods: 200
