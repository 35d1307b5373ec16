# Starts the etcd member that /run/pando/kubeadm.yaml describes. Certificates that the host has are kept.
trap 'rm -rf /run/pando/kubeadm.yaml /run/pando/manifests' EXIT
for name in server peer healthcheck-client; do init_phase kubeadm certs etcd-$name; done
find /etc/kubernetes/pki/etcd -type f -exec sync -d -- {} +
init_phase kubeadm etcd local
put "$(live etcd)" </run/pando/manifests/etcd.yaml
sync -d /etc/kubernetes/manifests
