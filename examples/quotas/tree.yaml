# A root with one sub-namespace, and a quota for both together.
apiVersion: v1
kind: Namespace
metadata:
  name: ml
  labels:
    accurate.cybozu.com/type: root
---
apiVersion: accurate.cybozu.com/v2
kind: SubNamespace
metadata:
  name: ml-dev
  namespace: ml
---
apiVersion: pando.dev/v1alpha1
kind: SubtreeQuota
metadata:
  name: budget
  namespace: ml
spec:
  hard:
    requests.memory: 10Gi
    services.loadbalancers: "1"
