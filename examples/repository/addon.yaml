# The whole platform, for every cluster. docs/platform.md explains it.
apiVersion: pando.dev/v1alpha1
kind: Addon
metadata: {name: platform, namespace: fleet}
spec:
  clusterSelector:
    matchExpressions: [{key: env, operator: In, values: [staging, production]}]
  sources:
  - path: base
  - chart:
      path: charts/portal
      namespace: portal
      values: {host: "portal.${CLUSTER_NAME}.example"}
  vars: {PODS: "10"}
  overrides:
  - clusterSelector: {matchLabels: {env: production}}
    vars: {PODS: "100"}
    values: {logLevel: warning}
  rollout:
    stages: [{matchLabels: {env: staging}}]
    rollbackOnFailure: true
