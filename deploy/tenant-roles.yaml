# For --controllers tenants.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pando-operator
rules:
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [accurate.cybozu.com]
  resources: [subnamespaces]
  verbs: [get, list, watch, patch, delete]
- apiGroups: [accurate.cybozu.com]
  resources: [subnamespaces/status]
  verbs: [patch]
- apiGroups: [pando.dev]
  resources: [subtreequotas]
  verbs: [get, list, watch]
- apiGroups: [pando.dev]
  resources: [subtreequotas/status]
  verbs: [update]
# To count for quotas. Other kinds come from the two roles below.
- apiGroups: [""]
  resources: [configmaps, persistentvolumeclaims, pods, replicationcontrollers, resourcequotas, services]
  verbs: [get, list, watch]
- apiGroups: [batch]
  resources: [cronjobs, jobs]
  verbs: [get, list, watch]
- apiGroups: [resource.k8s.io]
  resources: [resourceclaims]
  verbs: [get, list, watch]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
# To notice a kind that is installed later.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [watch]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
# For its own certificates and the resources that quotas count, and to record that stored objects are migrated.
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [pando-webhooks]
  verbs: [get, update]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions, customresourcedefinitions/status]
  resourceNames: [subnamespaces.accurate.cybozu.com]
  verbs: [get, update]
---
# The permissions on the kinds in `watches`. `pando install` writes these rules from the config file.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pando-operator-watches
rules:
- apiGroups: [""]
  resources: [configmaps, limitranges, resourcequotas, secrets, serviceaccounts]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [networking.k8s.io]
  resources: [networkpolicies]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [rolebindings, roles]
  verbs: [get, list, watch, create, update, patch, delete]
# A copy grants whatever its source grants, which the operator itself need not have.
- apiGroups: [rbac.authorization.k8s.io]
  resources: [roles]
  verbs: [escalate]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [roles, clusterroles]
  verbs: [bind]
---
# `pando install` writes the rules: get, list and watch on each further resource that a SubtreeQuota counts.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pando-operator-counts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: pando-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pando-operator}
subjects:
- {kind: ServiceAccount, name: pando-operator, namespace: pando-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: pando-operator-watches
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pando-operator-watches}
subjects:
- {kind: ServiceAccount, name: pando-operator, namespace: pando-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: pando-operator-counts
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pando-operator-counts}
subjects:
- {kind: ServiceAccount, name: pando-operator, namespace: pando-system}
