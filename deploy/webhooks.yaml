# The operator fills in each caBundle.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: pando-webhooks
webhooks:
- name: subnamespaces.tenancy.pando.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  clientConfig:
    service: {namespace: pando-system, name: pando-webhooks, path: /mutate-subnamespace, port: 443}
  rules:
  - apiGroups: [accurate.cybozu.com]
    apiVersions: [v2]
    resources: [subnamespaces]
    operations: [CREATE]
    scope: Namespaced
# It saves waiting for the operator to write the tree labels. The validating webhook is what protects them.
- name: namespaces.tenancy.pando.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  clientConfig:
    service: {namespace: pando-system, name: pando-webhooks, path: /mutate-namespace, port: 443}
  rules:
  - apiGroups: [""]
    apiVersions: [v1]
    resources: [namespaces]
    operations: [CREATE, UPDATE]
    scope: Cluster
  matchConditions:
  - name: not-the-operator
    expression: request.?options.?fieldManager.orValue('') != 'accurate-controller'
  - name: in-a-tree
    expression: >-
      [object, oldObject].exists(ns, ns != null && has(ns.metadata.labels) && ns.metadata.labels.exists(key,
      key in ['accurate.cybozu.com/type', 'accurate.cybozu.com/parent']))
  - name: labels-change
    expression: request.operation != 'UPDATE' || object.metadata.?labels != oldObject.metadata.?labels
# It labels a namespace that comes under a quota. If it fails, the validating webhook denies the request.
- name: namespaces.quota.pando.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  clientConfig:
    service: {namespace: pando-system, name: pando-webhooks, path: /label-namespace, port: 443}
  rules:
  - apiGroups: [""]
    apiVersions: [v1]
    resources: [namespaces]
    operations: [CREATE, UPDATE]
    scope: Cluster
  matchConditions:
  - name: joins-or-drops-the-label
    expression: >-
      !object.metadata.?labels[?'pando.dev/subtree-quota'].hasValue() && (oldObject == null ?
      object.metadata.?labels[?'accurate.cybozu.com/parent'].hasValue() :
      oldObject.metadata.?labels[?'pando.dev/subtree-quota'].hasValue() ||
      object.metadata.?labels[?'accurate.cybozu.com/parent'] !=
      oldObject.metadata.?labels[?'accurate.cybozu.com/parent'])
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: pando-webhooks
webhooks:
- name: subnamespaces.tenancy.pando.dev
  admissionReviewVersions: [v1]
  sideEffects: NoneOnDryRun
  failurePolicy: Fail
  clientConfig:
    service: {namespace: pando-system, name: pando-webhooks, path: /validate-subnamespace, port: 443}
  rules:
  - apiGroups: [accurate.cybozu.com]
    apiVersions: [v2]
    resources: [subnamespaces]
    operations: [CREATE, UPDATE, DELETE]
    scope: Namespaced
  # A finalizer can be removed while the operator is down.
  matchConditions:
  - name: spec-changes
    expression: >-
      request.operation != 'UPDATE' || object.?spec != oldObject.?spec ||
      object.metadata.?annotations[?'pando.dev/ttl'] != oldObject.metadata.?annotations[?'pando.dev/ttl']
- name: namespaces.tenancy.pando.dev
  admissionReviewVersions: [v1]
  sideEffects: NoneOnDryRun
  failurePolicy: Fail
  clientConfig:
    service: {namespace: pando-system, name: pando-webhooks, path: /validate-namespace, port: 443}
  rules:
  - apiGroups: [""]
    apiVersions: [v1]
    # A write to either subresource can change labels too.
    resources: [namespaces, namespaces/status, namespaces/finalize]
    operations: [CREATE, UPDATE, DELETE]
    scope: Cluster
  # Namespaces outside any tree never depend on the operator, unless they get a tree's label or a quota.
  matchConditions:
  - name: in-a-tree
    expression: >-
      [object, oldObject].exists(ns, ns != null && has(ns.metadata.labels) && ns.metadata.labels.exists(key,
      key in ['accurate.cybozu.com/type', 'accurate.cybozu.com/parent', 'accurate.cybozu.com/template'])) ||
      request.operation == 'UPDATE' && oldObject.metadata.?labels[?'pando.dev/subtree-quota'].hasValue() ||
      object != null && has(object.metadata.labels) && object.metadata.labels.exists(key,
      (key.endsWith('.tree.pando.dev/depth') || key.endsWith('.tree.hnc.x-k8s.io/depth')) &&
      (oldObject == null || oldObject.metadata.?labels[?key] != object.metadata.?labels[?key]))
  - name: labels-change
    expression: >-
      request.operation != 'UPDATE' || object.metadata.?labels != oldObject.metadata.?labels ||
      object.metadata.?annotations[?'pando.dev/label-exceptions'] !=
      oldObject.metadata.?annotations[?'pando.dev/label-exceptions']
  - name: not-deleted-yet
    expression: request.operation != 'DELETE' || !has(oldObject.metadata.deletionTimestamp)
# It tells the author of a source what is wrong with it. The operator does not rely on that.
- name: sources.tenancy.pando.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 3
  clientConfig:
    service: {namespace: pando-system, name: pando-webhooks, path: /validate-source, port: 443}
  rules:
  - apiGroups: ["*"]
    apiVersions: ["*"]
    resources: ["*"]
    operations: [CREATE, UPDATE]
    scope: Namespaced
  # Only roots and templates, so that writes in the many sub-namespaces cost nothing.
  namespaceSelector:
    matchExpressions:
    - {key: accurate.cybozu.com/type, operator: Exists}
  matchConditions:
  - name: a-source
    expression: >-
      has(object.metadata.annotations) && !('accurate.cybozu.com/from' in object.metadata.annotations) &&
      object.metadata.annotations.exists(key, key in ['accurate.cybozu.com/propagate', 'pando.dev/select',
      'propagate.hnc.x-k8s.io/select', 'propagate.hnc.x-k8s.io/treeSelect'])
# A quota that the operator has not seen limits nothing, so none can be made or changed while it is down.
- name: subtreequotas.quota.pando.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  clientConfig:
    service: {namespace: pando-system, name: pando-webhooks, path: /validate-subtreequota, port: 443}
  rules:
  - apiGroups: [pando.dev]
    apiVersions: [v1alpha1]
    resources: [subtreequotas]
    operations: [CREATE, UPDATE]
    scope: Namespaced
  matchConditions:
  - name: spec-changes
    expression: request.operation != 'UPDATE' || object.?spec != oldObject.?spec
- name: usage.quota.pando.dev
  admissionReviewVersions: [v1]
  sideEffects: NoneOnDryRun
  failurePolicy: Fail
  clientConfig:
    service: {namespace: pando-system, name: pando-webhooks, path: /validate-usage, port: 443}
  namespaceSelector:
    matchExpressions:
    - {key: pando.dev/subtree-quota, operator: Exists}
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, pando-system]}
  rules:
  - apiGroups: [""]
    apiVersions: [v1]
    resources: [persistentvolumeclaims, pods, services]
    operations: [CREATE]
    scope: Namespaced
  - apiGroups: [resource.k8s.io]
    apiVersions: ["*"]
    resources: [resourceclaims]
    operations: [CREATE]
    scope: Namespaced
# The operator writes the rules: one for each further resource that a quota counts.
- name: counts.quota.pando.dev
  admissionReviewVersions: [v1]
  sideEffects: NoneOnDryRun
  failurePolicy: Fail
  clientConfig:
    service: {namespace: pando-system, name: pando-webhooks, path: /validate-usage, port: 443}
  namespaceSelector:
    matchExpressions:
    - {key: pando.dev/subtree-quota, operator: Exists}
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, pando-system]}
- name: growth.quota.pando.dev
  admissionReviewVersions: [v1]
  sideEffects: NoneOnDryRun
  failurePolicy: Fail
  clientConfig:
    service: {namespace: pando-system, name: pando-webhooks, path: /validate-usage, port: 443}
  namespaceSelector:
    matchExpressions:
    - {key: pando.dev/subtree-quota, operator: Exists}
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, pando-system]}
  rules:
  - apiGroups: [""]
    apiVersions: [v1]
    resources: [persistentvolumeclaims, pods/resize, services]
    operations: [UPDATE]
    scope: Namespaced
  # Other changes, such as binding a claim or removing a finalizer, do not depend on the operator.
  matchConditions:
  - name: usage-may-change
    expression: >-
      request.resource.resource == 'pods' ||
      object.spec.?resources != oldObject.spec.?resources ||
      object.spec.?storageClassName != oldObject.spec.?storageClassName ||
      object.metadata.?annotations[?'volume.beta.kubernetes.io/storage-class'] !=
      oldObject.metadata.?annotations[?'volume.beta.kubernetes.io/storage-class'] ||
      object.spec.?type != oldObject.spec.?type || object.spec.?ports != oldObject.spec.?ports ||
      object.spec.?allocateLoadBalancerNodePorts != oldObject.spec.?allocateLoadBalancerNodePorts
