
# Follows observe.sh or inspect.sh: prints where the host's kubeconfigs lead, and what it still runs of Kubespray's.
for kubeconfig in kubelet admin; do
	[ ! -f /etc/kubernetes/$kubeconfig.conf ] ||
		sed -n "s|^ *server: \"\{0,1\}https://\([^\"/ ]*\).*|$kubeconfig-endpoint \1|p" /etc/kubernetes/$kubeconfig.conf
done
if [ -f /etc/kubernetes/kubelet.env ]; then
	for pod in nginx-proxy haproxy; do [ ! -f /etc/kubernetes/manifests/$pod.yml ] || say kubespray-proxy; done
fi
if [ -f /etc/etcd.env ] && [ -f /etc/systemd/system/etcd.service ]; then
	say "etcd-service $(base64 -w0 </etc/etcd.env)"
	# With Docker, the program is a script that would start a container.
	program=$(sed -n 's/^ExecStart=//p' /etc/systemd/system/etcd.service)
	[ ! -x "$program" ] || [ "$(head -c 2 "$program")" = '#!' ] ||
		say "etcd-service-version $("$program" --version 2>/dev/null | head -n 1)"
	for part in CACERT CERT KEY; do
		path=$(sed -n "s/^ETCDCTL_$part=//p" /etc/etcd.env)
		[ ! -f "$path" ] || say "etcd-service-$part $(base64 -w0 <"$path")"
	done
	[ ! -f /etc/ssl/etcd/ssl/ca-key.pem ] || say etcd-service-ca-key
	[ ! -f /etc/kubernetes/manifests/etcd.yaml ] || say etcd-service-replaced
	! systemctl is-active -q etcd-events || say etcd-events
fi
