apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pando-subnamespace-editor
  labels:
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
- apiGroups: [accurate.cybozu.com]
  resources: [subnamespaces]
  verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pando-subnamespace-viewer
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups: [accurate.cybozu.com]
  resources: [subnamespaces]
  verbs: [get, list, watch]
- apiGroups: [accurate.cybozu.com]
  resources: [subnamespaces/status]
  verbs: [get]
- apiGroups: [pando.dev]
  resources: [subtreequotas]
  verbs: [get, list, watch]
---
# Bound in a template namespace, this lets its subjects set and unset that template.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pando-template-user
rules:
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, use]
---
# `pando ns` reads which kinds and keys are inherited.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pando-rules-reader
  namespace: pando-system
rules:
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [pando-rules]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: pando-rules-reader
  namespace: pando-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: pando-rules-reader}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
