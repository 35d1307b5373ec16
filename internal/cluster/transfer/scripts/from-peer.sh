# Feeds consume from one TCP connection. The port is open until that arrives, or the SSH session ends, or for 30 s.
# Arguments: the text of accept.sh; the address and port; the sender's greeting; how many bytes it sends; the layout;
# then those of consume. A layout has pairs of sizes: take so much of standard input, then so much from the sender.
accept=$1 address=$2 port=$3 greeting=$4 total=$5 layout=$6
shift 6
command -v systemd-socket-activate >/dev/null || { echo "it lacks systemd-socket-activate" >&2 && exit 1; }

# The listener of a transfer that was given up takes a moment to go.
for _ in 1 2 3 4 5 6 7 8 9 10; do
	grep -q ":$(printf %04X "$port") 0*:0000 0A" /proc/net/tcp || break
	sleep 0.1
done

listen() {
	trap '' PIPE
	SYSTEMD_LOG_TARGET=console SYSTEMD_LOG_LEVEL=info timeout --foreground 30 systemd-socket-activate \
		--accept --listen "$address:$port" sh -euc "$accept" sh "$greeting" "$total" </dev/null 2>&5 &
	exec >/dev/null 2>&1
	while kill -0 $!; do
		echo >&5 || kill $! || true
		sleep 0.05
	done
}

# The sender's bytes only ever fill the gaps, whatever it sends and however little.
splice() {
	set -- $layout
	while [ $# -gt 0 ]; do
		take "$1" <&4
		take "$2"
		shift 2
	done
}

exec 4<&0 5>&1
if [ -n "$layout" ]; then listen | splice | consume "$@"; else listen | consume "$@"; fi
