apiVersion: pando.dev/v1alpha1
kind: Cluster
metadata:
  name: lab
spec:
  hosts:
  - address: 10.77.0.11
    name: h1
    roles:
    - control-plane
  - address: 10.77.0.12
    name: h2
    roles:
    - worker
  kubeadm:
    kubeProxyConfiguration:
      conntrack:
        maxPerCore: 0
        tcpCloseWaitTimeout: 0s
        tcpEstablishedTimeout: 0s
    kubeletConfiguration:
      evictionHard:
        imagefs.available: 0%
        imagefs.inodesFree: 0%
        nodefs.available: 0%
        nodefs.inodesFree: 0%
      failCgroupV1: false
      imageGCHighThresholdPercent: 100
  ssh:
    user: root
  version: v1.34.3
