apiVersion: v1
kind: Namespace
metadata: {name: released}
---
apiVersion: v1
kind: Secret
metadata: {name: login, namespace: released}
stringData: {password: example}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: released}
spec: {clusterIP: None, selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: released}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: example.invalid/web:1, resources: {requests: {cpu: 0.5}}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: released}
rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
