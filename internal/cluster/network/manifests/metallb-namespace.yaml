# MetalLB reads every Secret of its namespace, so that is not kube-system.
apiVersion: v1
kind: Namespace
metadata:
  name: metallb-system
  labels: {pod-security.kubernetes.io/enforce: privileged}
