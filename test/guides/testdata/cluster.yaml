apiVersion: pando.dev/v1alpha1
kind: Cluster
metadata: {name: edge}
spec:
  version: v1.37.3
  paused: true
  hosts:
  - {name: cp1, address: 127.0.0.1, roles: [control-plane]}
