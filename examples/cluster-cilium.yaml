# Cilium as the pod network, in place of kube-proxy too. This has not been run: see docs/network.md.
apiVersion: pando.dev/v1alpha1
kind: Cluster
metadata:
  name: edge
spec:
  version: v1.37.3
  hosts:
  - {name: cp1, address: 192.0.2.11, roles: [control-plane]}
  - {name: w1, address: 192.0.2.21, roles: [worker]}
  - {name: w2, address: 192.0.2.22, roles: [worker]}
  network:
    plugin: none # Cilium enforces NetworkPolicy itself
  kubeadm:
    clusterConfiguration:
      proxy: {disabled: true}
  addons:
  - name: cilium
    sources:
    - chart:
        url: https://helm.cilium.io/cilium
        version: 1.20.5
        values:
          kubeProxyReplacement: true
          # Each node's own proxy to the API servers. With a controlPlaneEndpoint, name that.
          k8sServiceHost: 127.0.0.1
          k8sServicePort: 7443
          ipam: {mode: kubernetes} # takes each node's range from spec.network.podCIDR
