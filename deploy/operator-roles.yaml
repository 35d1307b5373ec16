apiVersion: v1
kind: ServiceAccount
metadata:
  name: pando-operator
  namespace: pando-system
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pando-operator
  namespace: pando-system
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, update]
- apiGroups: [""]
  resources: [configmaps, secrets]
  verbs: [create]
- apiGroups: [""]
  resources: [configmaps, secrets]
  resourceNames: [pando-config-last-good, pando-rules, pando-webhook-tls]
  verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: pando-operator
  namespace: pando-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: pando-operator}
subjects:
- {kind: ServiceAccount, name: pando-operator, namespace: pando-system}
