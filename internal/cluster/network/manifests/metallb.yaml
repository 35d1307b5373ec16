# MetalLB in layer 2 mode. Its webhook is off, so that its pools can be written before any pod runs.
{{- define "account"}}
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{.}}, namespace: metallb-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: {{.}}, namespace: metallb-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{.}}}
subjects: [{kind: ServiceAccount, name: {{.}}, namespace: metallb-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: pando-metallb-{{.}}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pando-metallb-{{.}}}
subjects: [{kind: ServiceAccount, name: {{.}}, namespace: metallb-system}]
---
{{- end}}
{{- define "namespace rules"}}
- {apiGroups: [""], resources: [pods], verbs: [get, list]}
- {apiGroups: [""], resources: [configmaps, secrets], verbs: [get, list, watch]}
- apiGroups: [metallb.io]
  resources: [bfdprofiles, bgpadvertisements, bgppeers, communities, ipaddresspools, l2advertisements]
  verbs: [get, list, watch]
{{- end}}
{{- define "cluster rules"}}
- {apiGroups: [""], resources: [namespaces, nodes, services], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
- apiGroups: [metallb.io]
  resources: [configurationstates, configurationstates/status]
  verbs: [get, list, watch, create, update, patch, delete]
# These let it check who reads its metrics.
- {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
- {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
{{- end}}
{{template "account" "controller"}}
{{template "account" "speaker"}}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: controller, namespace: metallb-system}
rules:
{{- template "namespace rules"}}
- {apiGroups: [""], resources: [secrets], verbs: [create]}
- {apiGroups: [apps], resources: [deployments], resourceNames: [controller], verbs: [get]}
- {apiGroups: [metallb.io], resources: [ipaddresspools/status], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: speaker, namespace: metallb-system}
rules:
{{- template "namespace rules"}}
- apiGroups: [metallb.io]
  resources: [servicebgpstatuses, servicebgpstatuses/status]
  verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: pando-metallb-controller}
rules:
{{- template "cluster rules"}}
- {apiGroups: [""], resources: [services/status], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: pando-metallb-speaker}
rules:
{{- template "cluster rules"}}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [get, list, watch]}
- apiGroups: [metallb.io]
  resources: [servicel2statuses, servicel2statuses/status]
  verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: speaker, namespace: metallb-system}
data:
  # Without this, a speaker would open sockets on the device of every pod.
  excludel2.yaml: |
    announcedInterfacesToExclude: ["^(cali|cilium|cni|docker|flannel|kube-ipvs|lxc|veth)", "^lo$"]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: controller
  namespace: metallb-system
  labels: {pando.dev/network: controller}
spec:
  # Two at once could give one address to two Services.
  strategy: {type: Recreate}
  selector:
    matchLabels: {pando.dev/network: controller}
  template:
    metadata:
      labels: {pando.dev/network: controller}
    spec:
      serviceAccountName: controller
      priorityClassName: system-cluster-critical
      nodeSelector: {kubernetes.io/os: linux}
      tolerations: [{key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}]
      terminationGracePeriodSeconds: 2
      securityContext: {runAsNonRoot: true, runAsUser: 65534, runAsGroup: 65534}
      containers:
      - name: controller
        image: {{.ControllerImage}}
        args: [--webhook-mode=disabled, --deployment=controller, --ml-secret-name=memberlist]
        env:
        - {name: METALLB_POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        ports: [{name: metrics, containerPort: 9120}]
        readinessProbe:
          httpGet: {port: 17472, path: /readyz}
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          requests: {cpu: 10m, memory: 50Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
{{- range .SpeakerGroups}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: speaker-{{.}}
  namespace: metallb-system
  labels: {pando.dev/network: speaker}
spec:
  selector:
    matchLabels: {pando.dev/network: speaker, pando.dev/nodes: {{.}}}
  template:
    metadata:
      labels: {pando.dev/network: speaker, pando.dev/nodes: {{.}}}
    spec:
      serviceAccountName: speaker
      priorityClassName: system-node-critical
      hostNetwork: true
      nodeSelector: {kubernetes.io/os: linux}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: node-role.kubernetes.io/control-plane
                operator: {{if eq . "worker"}}DoesNotExist{{else}}Exists{{end}}
      tolerations: [{operator: Exists}]
      terminationGracePeriodSeconds: 2
      containers:
      - name: speaker
        image: {{$.SpeakerImage}}
        args:
        - --ml-labels=pando.dev/network=speaker
        - --ml-secret-key-path=/etc/memberlist
        # Control planes have that label, and must announce the API. The advertisement of Services heeds it.
        - --ignore-exclude-lb
        env:
        - {name: METALLB_NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
        - {name: METALLB_POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: METALLB_ML_BIND_ADDR, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
        - {name: KUBERNETES_SERVICE_HOST, value: {{quote $.API.Host}}}
        - {name: KUBERNETES_SERVICE_PORT, value: "{{$.API.Port}}"}
        ports:
        - {name: metrics, containerPort: 9120}
        - {name: gossip-tcp, containerPort: 7946}
        - {name: gossip-udp, containerPort: 7946, protocol: UDP}
        readinessProbe:
          httpGet: {host: 127.0.0.1, port: 17472, path: /readyz}
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          requests: {cpu: 25m, memory: 50Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL], add: [NET_RAW]}
        volumeMounts:
        - {name: key, mountPath: /etc/memberlist, readOnly: true}
        - {name: config, mountPath: /etc/metallb, readOnly: true}
      volumes:
      - {name: key, secret: {secretName: memberlist}}
      - {name: config, configMap: {name: speaker}}
{{- end}}
{{- with .LoadBalancer}}
---
apiVersion: metallb.io/v1beta1
kind: IPAddressPool
metadata: {name: services, namespace: metallb-system}
spec:
  addresses:
{{- range .}}
  - {{quote .String}}
{{- end}}
---
apiVersion: metallb.io/v1beta1
kind: L2Advertisement
metadata: {name: services, namespace: metallb-system}
spec:
  ipAddressPools: [services]
  nodeSelectors:
  - matchExpressions: [{key: node.kubernetes.io/exclude-from-external-load-balancers, operator: DoesNotExist}]
{{- end}}
{{- if .APIAddress.IsValid}}
---
apiVersion: metallb.io/v1beta1
kind: IPAddressPool
metadata: {name: kube-apiserver, namespace: metallb-system}
spec:
  addresses: [{{quote (print .APIAddress "/32")}}]
  autoAssign: false
  serviceAllocation: {namespaces: [metallb-system]}
---
apiVersion: metallb.io/v1beta1
kind: L2Advertisement
metadata: {name: kube-apiserver, namespace: metallb-system}
spec:
  ipAddressPools: [kube-apiserver]
---
# The speakers share their hosts' addresses, so this leads to the HAProxy of the control plane that announces it.
# The speakers notice a dead host, and HAProxy a dead API server. Neither needs the API for that.
apiVersion: v1
kind: Service
metadata:
  name: kube-apiserver
  namespace: metallb-system
  annotations: {metallb.io/loadBalancerIPs: {{quote .APIAddress.String}}}
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local
  allocateLoadBalancerNodePorts: false
  selector: {pando.dev/network: speaker, pando.dev/nodes: control-plane}
  ports: [{name: https, port: {{.APIPort}}, targetPort: {{.APIAddressPort}}}]
{{- end}}
