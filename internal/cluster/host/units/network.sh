# Written by Pando. Routes each node's pod range to that node, and masquerades what pods send out of the cluster.
# With "watch" it does so again and again, since network managers and firewalls drop what is not theirs.
set -eu
. /etc/pando/network.env

route() {
	have=$(ip -4 route show proto 80 | cut -d' ' -f1,3)
	{
		printf '%s\n' "$have" | grep -vxFf /etc/pando/routes | sed -n 's/^\(.*\) .*/route delete \1 proto 80/p'
		grep -vxF "${have:-none}" /etc/pando/routes | while read -r range node; do
			[ "$node" = "$NODE" ] || echo "route replace $range via $node proto 80"
		done
	} | ip -force -batch -
}

masquerade() {
	if command -v nft >/dev/null; then
		nft list table ip pando >/dev/null 2>&1 || nft -f - <<-RULES
			table ip pando {
				chain postrouting {
					type nat hook postrouting priority 100;
					ip saddr $PODS ip daddr != $PODS ip daddr != 224.0.0.0/4 masquerade
				}
			}
		RULES
	else
		set -- POSTROUTING -s "$PODS" ! -d "$PODS" -m comment --comment pando-pods -j MASQUERADE
		iptables -w -t nat -C "$@" 2>/dev/null || iptables -w -t nat -A "$@"
	fi
}

if [ "${1-}" = watch ]; then
	while sleep "${pause:-0}"; do
		if sh "$0"; then pause=15; else pause=1; fi
	done
fi
exec 9</etc/pando/network.env
flock 9
masquerade
route
