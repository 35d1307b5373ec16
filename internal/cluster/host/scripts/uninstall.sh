# Follows remove-kubernetes.sh: removes all else that Pando put on the host. The host record goes last.
halt pando-proxy.service
halt pando-service-route.service
quietly ip route flush proto 81
remove_tree /var/lib/containerd
for list in files programs masks; do
	[ ! -f /var/lib/pando/$list ] || while IFS= read -r path; do
		rm -f -- "$path" "${path%/*}"/.pando-write.* "${path%/*}/.${path##*/}".pando-*
	done </var/lib/pando/$list
done
systemctl daemon-reload
for dir in /etc/pando /opt/pando/haproxy /var/lib/pando/haproxy* /var/lib/pando/before-adoption; do remove_tree "$dir"; done
# Kubespray's link goes with the folder that it leads to.
if [ -L /etc/kubernetes/pki ]; then
	quietly rmdir /etc/kubernetes/ssl/etcd
	! rmdir /etc/kubernetes/ssl 2>/dev/null || rm /etc/kubernetes/pki
fi
for dir in /etc/systemd/system/kubelet.service.d /etc/systemd/system/containerd.service.d /etc/containerd/certs.d/* /etc/containerd/certs.d /etc/containerd/conf.d /etc/containerd \
	/opt/pando /opt/cni/bin /opt/cni /etc/cni /opt/containerd/* /opt/containerd \
	/etc/kubernetes/pki/etcd /etc/kubernetes/pki /etc/kubernetes/manifests /etc/kubernetes/tmp /etc/kubernetes; do
	quietly rmdir -- "$dir"
done
cd /var/lib/pando
rm -f files programs masks restart inline receipt.json mark.undone .*pando-*
rm mark.json
cd /
quietly rmdir /var/lib/pando
sync -d /var/lib
