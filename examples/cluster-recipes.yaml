# A cluster with metrics-server and a default StorageClass on the nodes' own disks: see docs/network.md.
apiVersion: pando.dev/v1alpha1
kind: Cluster
metadata:
  name: edge
spec:
  version: v1.37.3
  hosts:
  - {name: cp1, address: 192.0.2.11, roles: [control-plane]}
  - {name: w1, address: 192.0.2.21, roles: [worker]}
  network:
    policy: true
  signKubeletCertificates: true # so that metrics-server can verify the kubelets
  addons:
  - name: metrics-server
    sources:
    - chart:
        url: https://kubernetes-sigs.github.io/metrics-server/metrics-server
        version: 3.13.1
        values:
          image: {tag: v0.9.0}
  - name: local-path
    sources:
    - git:
        url: https://github.com/rancher/local-path-provisioner.git
        ref: v0.0.37
        path: deploy/chart/local-path-provisioner
        namespace: local-path-storage
        values:
          storageClass: {defaultClass: true}
          helperImage: {tag: "1.37"} # a bundle needs --image docker.io/library/busybox:1.37
