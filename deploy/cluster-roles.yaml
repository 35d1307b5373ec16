# For --controllers clusters, together with crds/pando.dev_clusters.yaml. The kustomization leaves both out.
# No role for users is aggregated: whoever can write a Cluster has root on its hosts.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pando-operator-clusters
rules:
- apiGroups: [pando.dev]
  resources: [clusters]
  verbs: [get, list, watch, patch]
- apiGroups: [pando.dev]
  resources: [clusters/status]
  verbs: [patch]
# It reads the Secrets that a Cluster names, and writes the one with its kubeconfig.
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, create, update, delete]
# Its addons may have manifests or values in ConfigMaps.
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get]
- apiGroups: [cluster.x-k8s.io]
  resources: [clusters]
  verbs: [list, watch]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: [clusters.pando.dev]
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
  name: pando-operator-clusters
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pando-operator-clusters}
subjects:
- {kind: ServiceAccount, name: pando-operator, namespace: pando-system}
