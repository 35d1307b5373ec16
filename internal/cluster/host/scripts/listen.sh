# Names the host's firewall, and listens on ports for a minute at most, so that other hosts can try them.
# Without a listener, a firewall that rejects would look like a port that is open and unused.
# Arguments: each address and port to listen on, as ADDRESS:PORT.
filters() { grep -vE 'kubernetes|localnet|127\.0\.0\.0/8' | grep -qiwE 'drop|reject'; }
firewall() {
	if systemctl is-active -q firewalld; then
		echo firewalld
	elif command -v ufw >/dev/null && grep -qs '^ENABLED=yes' /etc/ufw/ufw.conf; then
		echo ufw
	elif grep -qsx filter /proc/net/ip_tables_names && iptables -w -S 2>/dev/null | filters; then
		echo iptables
	elif command -v nft >/dev/null; then
		nft list tables | grep -vE ' (kube-proxy|pando|cni_.*)$' | while read -r _ family name; do
			if nft list table "$family" "$name" | filters; then echo "nftables table $family $name"; fi
		done
	elif command -v iptables >/dev/null && iptables -w -S 2>/dev/null | filters; then
		echo iptables
	fi
}
firewall 2>/dev/null | sed -n '1s/^/firewall /p'

[ $# -gt 0 ] || exit 0
for address; do
	set -- "$@" --listen "$address"
	shift
done
systemctl stop pando-port-check.service 2>/dev/null || true
systemd-run -q --unit pando-port-check --collect -p RuntimeMaxSec=60 systemd-socket-activate "$@" sleep 60 || exit 0
until grep -q ":$(printf %04X "${address##*:}") 0*:0000 0A" /proc/net/tcp; do
	systemctl is-active -q pando-port-check.service || exit 0
	sleep 0.02
done
