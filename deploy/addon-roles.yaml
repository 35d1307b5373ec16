# For --controllers addons, together with crds/pando.dev_addons.yaml. The kustomization leaves both out.
# No role for users is aggregated: whoever can write an Addon is an admin of every cluster in its namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pando-operator-addons
rules:
- apiGroups: [pando.dev]
  resources: [addons]
  verbs: [get, list, watch, patch]
- apiGroups: [pando.dev]
  resources: [addons/status]
  verbs: [update]
- apiGroups: [""]
  resources: [configmaps, secrets]
  verbs: [get, list, watch]
- apiGroups: [pando.dev, cluster.x-k8s.io]
  resources: [clusters]
  verbs: [list, watch]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: [addons.pando.dev]
  verbs: [get]
# To notice a kind that is installed later.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [watch]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: pando-operator-addons
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pando-operator-addons}
subjects:
- {kind: ServiceAccount, name: pando-operator, namespace: pando-system}
