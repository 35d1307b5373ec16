# gist COUNT prints the last lines of a log, without the stack traces that would push the cause out.
gist() {
	grep -vE '^$|^[[:space:]]+[^[:space:]]+\.(go|s):[0-9]+|^[^[:space:]]+\(.*\)$|^goroutine [0-9]+ |^created by ' | tail -n "$1" | cut -c-400
}

# last_error prints the last line of a log that reports an error.
last_error() { gist 300 | grep -E '^[EF][0-9]{4} |[Ee]rror|[Ff]atal|^panic|^flag provided' | tail -n 1; }

kubelet_crashes() { systemctl show -p NRestarts --value kubelet; }

# crash_cause prints why the kubelet, or else the first static pod that does so, keeps crashing.
crash_cause() {
	if [ "$(kubelet_crashes)" -ge 2 ]; then
		echo "error: the kubelet keeps crashing: $(journalctl -q --no-pager -o cat -n 300 _SYSTEMD_UNIT=kubelet.service | last_error)"
		return
	fi
	for component in etcd kube-apiserver kube-controller-manager kube-scheduler; do
		# Each start has a log of its own, numbered from 0.
		for log in /var/log/pods/kube-system_"$component"-*/"$component"/[2-9].log; do
			[ -f "$log" ] || continue
			echo "error: $component keeps crashing: $(cut -d' ' -f4- "${log%/*}"/*.log | last_error)"
			return
		done
	done
}
