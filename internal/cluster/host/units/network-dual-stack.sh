# Written by Pando. Routes each node's pod ranges to that node, and masquerades what pods send out of the cluster.
# With "watch" it does so again and again, since network managers and firewalls drop what is not theirs.
set -eu
. /etc/pando/network.env

# route FAMILY OWN-ADDRESS SEPARATOR sets the routes whose addresses have that separator.
route() {
	have=$(ip "-$1" route show proto 80 | cut -d' ' -f1,3)
	{
		printf '%s\n' "$have" | grep -vxFf /etc/pando/routes | sed -n 's/^\(.*\) .*/route delete \1 proto 80/p'
		grep -F "$3" /etc/pando/routes | grep -vxF "${have:-none}" | while read -r range node; do
			[ "$node" = "$2" ] || echo "route replace $range via $node proto 80"
		done
	} | ip "-$1" -force -batch -
}

# masquerade FAMILY PODS MULTICAST
masquerade() {
	if command -v nft >/dev/null; then
		nft list table "$1" pando >/dev/null 2>&1 || nft -f - <<-RULES
			table $1 pando {
				chain postrouting {
					type nat hook postrouting priority 100;
					$1 saddr $2 $1 daddr != $2 $1 daddr != $3 masquerade
				}
			}
		RULES
	else
		program=$1tables
		set -- POSTROUTING -s "$2" ! -d "$2" -m comment --comment pando-pods -j MASQUERADE
		"$program" -w -t nat -C "$@" 2>/dev/null || "$program" -w -t nat -A "$@"
	fi
}

# forward turns on IPv6 forwarding, with which the kernel would stop heeding the routers that it has heeded so far.
forward() {
	cd /proc/sys/net/ipv6/conf
	[ "$(cat all/forwarding)" != 1 ] || return 0
	for name in "$device" $(ip -6 route show proto ra | sed -n 's/.* dev \([^ ]*\).*/\1/p'); do
		[ "$(cat "$name/accept_ra")" != 1 ] || echo 2 >"$name/accept_ra"
	done
	echo 1 >all/forwarding
}

if [ "${1-}" = watch ]; then
	while sleep "${pause:-0}"; do
		if sh "$0"; then pause=15; else pause=1; fi
	done
fi
exec 9</etc/pando/network.env
flock 9
masquerade ip "$PODS" 224.0.0.0/4
masquerade ip6 "$PODS6" ff00::/8
route 4 "$NODE" .
device=$(ip -o -4 addr show to "$NODE/32" | { read -r _ name _ && echo "$name"; })
forward
[ ! -w /proc/sys/net/bridge/bridge-nf-call-ip6tables ] || echo 1 >/proc/sys/net/bridge/bridge-nf-call-ip6tables
# Many hosts have no default route for IPv6, and kube-proxy rewrites only what the kernel has found a route for.
ip -6 route replace "$SERVICES6" dev "$device" proto 81 metric 4096
route 6 "$NODE6" :
