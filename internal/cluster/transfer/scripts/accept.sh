# Runs for each connection, which is file descriptor 3, and never writes to it. The greeting tells the sender from a
# port scan or a health check. It is no key: it permits only to offer bytes that are then checked.
# Arguments: the greeting, and how many bytes follow it.
[ "$(timeout 5 dd bs=1 count=${#1} status=none <&3 2>/dev/null)" = "$1" ] || exit 0
# Ending the listener closes the port, and sends this shell a SIGTERM.
trap : TERM
kill $PPID
left=$2
while [ "$left" -gt 0 ]; do
	chunk=$((left < 16777216 ? left : 16777216))
	timeout --foreground 60 dd bs=256K iflag=count_bytes,fullblock status=none count=$chunk <&3
	left=$((left - chunk))
done
