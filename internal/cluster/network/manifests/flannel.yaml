# flanneld keeps only the VXLAN devices and their routes. Pando writes the bridge's configuration, and masquerades.
apiVersion: v1
kind: ServiceAccount
metadata: {name: pando-flannel, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: pando-flannel}
rules:
- {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: pando-flannel}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pando-flannel}
subjects: [{kind: ServiceAccount, name: pando-flannel, namespace: kube-system}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: pando-flannel, namespace: kube-system}
data:
  net-conf.json: {{quote .FlannelConfig}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: pando-flannel
  namespace: kube-system
  labels: {pando.dev/network: flannel}
spec:
  selector:
    matchLabels: {pando.dev/network: flannel}
  template:
    metadata:
      labels: {pando.dev/network: flannel}
    spec:
      serviceAccountName: pando-flannel
      priorityClassName: system-node-critical
      hostNetwork: true
      nodeSelector: {kubernetes.io/os: linux}
      tolerations: [{operator: Exists}]
      containers:
      - name: flannel
        image: {{.FlannelImage}}
{{- if .DualStack}}
        # Left to itself, flanneld may pick a temporary IPv6 address.
        command: [/bin/sh, -c, 'exec /opt/bin/flanneld "$@" --public-ipv6="${NODE_IPS#*,}"', flanneld]
{{- else}}
        command: [/opt/bin/flanneld]
{{- end}}
        args:
        - --kube-subnet-mgr
        - --iface=$(NODE_IP)
        - --iptables-forward-rules=false
        - --healthz-ip=127.0.0.1
        - --healthz-port=10981
        env:
        - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
        - {name: NODE_IP, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
        - {name: NODE_IPS, valueFrom: {fieldRef: {fieldPath: status.hostIPs}}}
        - {name: KUBERNETES_SERVICE_HOST, value: {{quote .API.Host}}}
        - {name: KUBERNETES_SERVICE_PORT, value: "{{.API.Port}}"}
        readinessProbe:
          httpGet: {host: 127.0.0.1, port: 10981, path: /readyz}
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          requests: {cpu: 25m, memory: 50Mi}
        securityContext:
          capabilities: {add: [NET_ADMIN, NET_RAW]}
        volumeMounts:
        - {name: config, mountPath: /etc/kube-flannel, readOnly: true}
        - {name: run, mountPath: /run/flannel}
      volumes:
      - {name: config, configMap: {name: pando-flannel}}
      - {name: run, emptyDir: {}}
