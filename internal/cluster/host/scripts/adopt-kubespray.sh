# Follows before-adoption.sh, and comes before adopt.sh: puts what Kubespray keeps elsewhere where kubeadm would have it.
# Nothing that runs reads those files yet. It shifts off its one argument: "true" if the key for Secrets becomes Pando's.
encryption=$1
shift
cd /etc/kubernetes
save /var/lib/kubelet/config.yaml
put /var/lib/kubelet/config.yaml </run/pando/kubelet-config.yaml
[ "$encryption" != true ] || put pki/encryption.yaml <pki/secrets_encryption.yaml
if [ -f /run/pando/etcd-ca/ca-key.pem ]; then
	trap 'rm -rf /run/pando/etcd-ca /run/pando/etcd-pki' EXIT
	save /etc/etcd.env
	issue_etcd_certificates /run/pando/etcd-ca
fi
# Its script would restart all static pods at once.
! systemctl is-enabled -q k8s-certs-renew.timer 2>/dev/null || systemctl disable -q --now k8s-certs-renew.timer

# The limits, slices and dependencies of its units live on in a drop-in.
for service in containerd kubelet; do
	unit=/etc/systemd/system/$service.service
	save $unit
	[ -f $kept$unit ] || continue
	{
		printf '%s\n' "# Written by Pando, from Kubespray's unit." '[Unit]'
		grep '^Wants=' $kept$unit || true
		echo '[Service]'
		grep -E '^(Slice=|Limit[A-Z]+=|IPAddress(Allow|Deny)=|ExecStartPre=/bin/mkdir )' $kept$unit || true
	} | put $unit.d/10-kubespray.conf
	chmod 644 $unit.d/10-kubespray.conf
	remove_at_reset $unit.d/10-kubespray.conf
done
remove_at_reset "$PWD"/kubelet.env "$PWD"/kubelet-config.yaml "$PWD"/kubeadm-*.yaml "$PWD"/kubeadm-client.conf \
	"$PWD"/*.conf.old "$PWD"/pki/*.old "$PWD"/pki/secrets_encryption.yaml "$PWD"/manifests/nginx-proxy.yml \
	"$PWD"/manifests/haproxy.yml /etc/ssl/etcd/ssl/* /etc/systemd/system/k8s-certs-renew.*
cd /
