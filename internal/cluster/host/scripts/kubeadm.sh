# Runs kubeadm init or join, and records the host as joined once all that it wrote is on disk.
# Arguments: kubeadm's command and flags.
trap 'rm -rf /run/pando/patches /run/pando/discovery.conf /run/pando/kubeadm.yaml /run/pando/certificates.yaml /run/pando/manifests.yaml' EXIT
mkdir -p /etc/kubernetes/manifests
if [ -f /run/pando/certificates.yaml ]; then
	kubeadm init phase certs ca --config /run/pando/certificates.yaml
	kubeadm init phase certs apiserver --config /run/pando/certificates.yaml
fi
# kubeadm join would point the API server at a member on this host.
if [ -f /run/pando/manifests.yaml ]; then kubeadm init phase control-plane all --config /run/pando/manifests.yaml; fi
enable_service kubelet
systemctl reset-failed kubelet 2>/dev/null || true
kubeadm "$@" --config /run/pando/kubeadm.yaml &
kubeadm_pid=$!
# kubeadm waits as long as a slow host may need, which is too long for a kubelet that cannot start at all.
(
	until [ "$(kubelet_crashes)" -ge 5 ]; do sleep 2; done
	kill $kubeadm_pid
) >/dev/null 2>&1 &
watchdog=$!
if ! wait $kubeadm_pid; then
	crash_cause
	exit 1
fi
kill $watchdog 2>/dev/null || true
# Before v1.35.9, init publishes this host's path of resolv.conf for all nodes, though others may lack systemd-resolved.
if [ "$1" = init ] && systemctl is-active -q systemd-resolved; then
	kubeadm init phase upload-config kubelet --config /run/pando/kubeadm.yaml
fi
find /etc/kubernetes /var/lib/kubelet/pki /var/lib/kubelet/*.yaml /var/lib/kubelet/*.env -type f -exec sync -d -- {} +
keep
mv /var/lib/pando/mark.next /var/lib/pando/mark.json
sync -d /var/lib/pando
