# Follows revisions.sh and before-adoption.sh: stops Kubespray's proxy, and has HAProxy take its port the moment that
# it is free. Argument: the part of HAProxy's configuration for that port, or "" to leave it closed.
listening() { grep -q ' 0100007F:192B [0:]* 0A' /proc/net/tcp; }
closed() { ! listening; }
await() {
	for _ in $(seq 1200); do
		! "$1" || return 0
		sleep 0.05
	done
	return 1
}
removed=''
for manifest in /etc/kubernetes/manifests/nginx-proxy.yml /etc/kubernetes/manifests/haproxy.yml; do
	[ -f $manifest ] || continue
	save $manifest
	rm $manifest
	removed="$removed $manifest"
done
sync -d /etc/kubernetes/manifests
[ -n "$1" ] || exit 0
if ! await closed; then
	# HAProxy would not start again with a port that is taken.
	for manifest in $removed; do put "$manifest" <"$kept$manifest"; done
	echo "error: 127.0.0.1:6443 is still in use a minute after the manifest of Kubespray's proxy was removed"
	exit 1
fi
config=/etc/pando/haproxy/localhost.cfg
printf '%s' "$1" >"$(beside $config new)"
chmod 644 "$(beside $config new)"
mv "$(beside $config new)" $config
pid=$(systemctl show -p MainPID --value pando-proxy.service)
[ "$pid" = 0 ] || kill -USR2 "$pid"
sync -d $config
if ! await listening; then
	echo "error: pando-proxy.service does not listen on 127.0.0.1:6443"
	exit 1
fi
