# Prints the log lines that most likely say why a host does not work.
show() { [ -z "$2" ] || printf '%s:\n%s\n' "$1" "$(printf '%s\n' "$2" | sed 's/^/  /')"; }
show 'kube-proxy sends traffic to empty chains; to have it start afresh, run `nft delete table ip kube-proxy; pkill -x kube-proxy`' \
	"$(nft list table ip kube-proxy 2>/dev/null | grep -o 'goto endpoint-[^ ,]*' | cut -d' ' -f2 | grep -xF "$(empty_chains)" | head -n 6)"
for service in containerd pando-proxy pando-network kubelet; do
	# Together with --since, -n would give the first lines.
	log() { journalctl -q --no-pager -o cat -u $service --since -10min | tail -n 2000; }
	case $(systemctl is-active $service) in
	failed | activating) show "journalctl -u $service" "$(log | gist 10)" ;;
	active) show "journalctl -u $service" "$(log | grep -E '^[EF][0-9]{4} |level=(error|fatal)|ALERT|^panic' | gist 6)" ;;
	esac
done
# A container with more than one log has crashed.
for dir in /var/log/pods/kube-system_*/*/; do
	last=$(ls -t "$dir" 2>/dev/null | head -n 1)
	case $last in '' | 0.log*) ;; *) show "$dir$last" "$(tail -n 300 "$dir$last" | cut -d' ' -f4- | gist 6)" ;; esac
done
