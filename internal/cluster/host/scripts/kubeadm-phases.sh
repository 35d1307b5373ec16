# Runs phases of kubeadm init against the running cluster, with the configuration in /run/pando/kubeadm.yaml.
# Arguments: kubeadm's path, and then each phase with its flags as one word.
kubeadm=$1
shift
trap 'rm -f /run/pando/kubeadm.yaml' EXIT
[ -x "$kubeadm" ] || kubeadm=kubeadm
for phase; do "$kubeadm" init phase $phase --config /run/pando/kubeadm.yaml; done
