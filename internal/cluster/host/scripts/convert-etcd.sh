# Follows before-adoption.sh and init-phase.sh: has a static pod take the place of etcd.service, on the same data.
# After a power cut at any point, one of the two starts. Argument: the node.
trap 'rm -rf /run/pando/kubeadm.yaml /run/pando/certificates.yaml /run/pando/manifests /run/pando/etcd-pki' EXIT
[ -f /etc/kubernetes/pki/etcd/healthcheck-client.crt ] || issue_etcd_certificates /etc/ssl/etcd/ssl
init_phase kubeadm etcd local

condition=/etc/systemd/system/etcd.service.d/10-pando.conf
printf '%s\n' '# Written by Pando.' '[Unit]' "ConditionPathExists=!$(live etcd)" | put $condition
chmod 644 $condition
sync -d ${condition%/*}
systemctl daemon-reload
# A member that leads hands over before it ends.
systemctl stop etcd.service
if [ "$(cat /run/pando/manifests/etcd.yaml)" != "$(cat "$(live etcd)" 2>/dev/null)" ]; then
	stop_pod "$1" etcd
	touch /run/pando/tried
	put "$(live etcd)" </run/pando/manifests/etcd.yaml
	sync -d /etc/kubernetes/manifests
fi
