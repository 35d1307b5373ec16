apiVersion: v1
kind: Namespace
metadata: {name: portal}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: pods, namespace: portal}
spec:
  hard: {pods: "${PODS}"}
