apiVersion: v1
kind: ServiceAccount
metadata: {name: pando-network-policy, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: pando-network-policy}
rules:
- {apiGroups: [""], resources: [namespaces, pods], verbs: [list, watch]}
- {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: pando-network-policy}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pando-network-policy}
subjects: [{kind: ServiceAccount, name: pando-network-policy, namespace: kube-system}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: pando-network-policy
  namespace: kube-system
  labels: {pando.dev/network: policy}
spec:
  selector:
    matchLabels: {pando.dev/network: policy}
  template:
    metadata:
      labels: {pando.dev/network: policy}
    spec:
      serviceAccountName: pando-network-policy
      priorityClassName: system-node-critical
      hostNetwork: true
      nodeSelector: {kubernetes.io/os: linux}
      tolerations: [{operator: Exists}]
      containers:
      - name: policy
        image: {{.PolicyImage}}
        command: [/bin/netpol]
        args:
        - --hostname-override=$(NODE_NAME)
        - --fail-open=false
        - --nfqueue-id={{.PolicyQueue}}
        - --metrics-bind-address=127.0.0.1:10980
        env:
        - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
        - {name: KUBERNETES_SERVICE_HOST, value: {{quote .API.Host}}}
        - {name: KUBERNETES_SERVICE_PORT, value: "{{.API.Port}}"}
        readinessProbe:
          tcpSocket: {host: 127.0.0.1, port: 10980}
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          requests: {cpu: 50m, memory: 50Mi}
        # It learns a new pod's addresses from containerd, and enters the pod's network namespace for them.
        securityContext: {privileged: true}
        volumeMounts:
        - {name: nri, mountPath: /var/run/nri}
        - {name: netns, mountPath: /var/run/netns, mountPropagation: HostToContainer}
      volumes:
      - {name: nri, hostPath: {path: /var/run/nri, type: DirectoryOrCreate}}
      - {name: netns, hostPath: {path: /var/run/netns, type: DirectoryOrCreate}}
