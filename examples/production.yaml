# A cluster on your own machines, with single sign-on, an audit log and addresses that outlive a host.
# docs/network.md, docs/pools.md and docs/maintenance.md explain the fields, and say which have been run.
#
#   pando bundle build  -f examples/production.yaml -o prod.tar
#   pando cluster apply -f examples/production.yaml --bundle prod.tar --secrets secrets.yaml
#
# secrets.yaml has the Secrets registry-login and oidc, and may be encrypted with SOPS.
apiVersion: pando.dev/v1alpha1
kind: Cluster
metadata:
  name: prod
spec:
  version: v1.37.3
  ssh: {user: ops}
  hosts:
  - {name: cp1, address: 192.0.2.11, roles: [control-plane]}
  - {name: cp2, address: 192.0.2.12, roles: [control-plane]}
  - {name: cp3, address: 192.0.2.13, roles: [control-plane]}
  - {name: w1, address: 192.0.2.21, roles: [worker]}
  - {name: w2, address: 192.0.2.22, roles: [worker]}
  - {name: w3, address: 192.0.2.23, roles: [worker]}
  - {name: search1, address: 192.0.2.31, roles: [worker], pool: search}
  - {name: search2, address: 192.0.2.32, roles: [worker], pool: search}
  pools:
  - name: search
    labels: {workload: search}
    taints: [{key: workload, value: search, effect: NoSchedule}]
    kubeletConfiguration: {maxPods: 30}
    sysctls: {vm.max_map_count: 262144}
  network:
    plugin: vxlan
    policy: true
    apiAddress: 192.0.2.100
    loadBalancer: {addresses: [192.0.2.200-192.0.2.220]}
  signKubeletCertificates: true
  upgrade: {maxUnavailable: 1, rebootIfNeeded: true}
  registries:
  - {name: registry.example, secretRef: {name: registry-login}}
  files:
  - {path: /etc/kubernetes/oidc-ca.crt, roles: [control-plane], secretRef: {name: oidc, key: ca.crt}}
  - path: /etc/kubernetes/audit-policy.yaml
    roles: [control-plane]
    content: |
      apiVersion: audit.k8s.io/v1
      kind: Policy
      omitStages: [RequestReceived]
      rules:
      - {level: None, resources: [{group: coordination.k8s.io, resources: [leases]}]}
      - {level: Metadata, resources: [{group: "", resources: [secrets, pods/exec, pods/attach, pods/portforward]}]}
      - {level: Metadata, verbs: [create, update, patch, delete, deletecollection]}
  kubeadm:
    clusterConfiguration:
      apiServer:
        certSANs: [api.prod.example] # a name for apiAddress
        extraArgs:
        - {name: oidc-issuer-url, value: "https://login.example"}
        - {name: oidc-client-id, value: kubernetes}
        - {name: oidc-ca-file, value: /etc/kubernetes/oidc-ca.crt}
        - {name: oidc-username-claim, value: email}
        - {name: oidc-groups-claim, value: groups}
        - {name: oidc-groups-prefix, value: "oidc:"}
        - {name: audit-policy-file, value: /etc/kubernetes/audit-policy.yaml}
        - {name: audit-log-path, value: /var/log/kubernetes/audit/audit.log}
        - {name: audit-log-maxsize, value: "100"}
        - {name: audit-log-maxbackup, value: "10"}
        - {name: kubelet-certificate-authority, value: /etc/kubernetes/pki/ca.crt}
        extraVolumes:
        - name: audit-log
          hostPath: /var/log/kubernetes/audit
          mountPath: /var/log/kubernetes/audit
          pathType: DirectoryOrCreate
    kubeletConfiguration:
      systemReserved: {cpu: 200m, memory: 512Mi}
  addons:
  - name: access
    manifests: |
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata: {name: platform-admins}
      roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
      subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "oidc:platform"}]
  - name: metrics-server
    sources:
    - chart:
        url: https://kubernetes-sigs.github.io/metrics-server/metrics-server
        version: 3.13.1
        values:
          image: {tag: v0.9.0}
          replicas: 2
