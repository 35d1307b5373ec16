# Sends programs or layers to a host that runs from-peer.sh. Of a base system's tools, only bash can connect to a port.
# Arguments: the status to exit with if nothing was sent; the address and port; the greeting; a time limit in seconds;
# and what to send, each as the path of a program or the digest of a layer.
not_sent=$1 port=/dev/tcp/$2/$3 greeting=$4 limit=$5
shift 5
give_up() { echo "$*" >&2 && exit "$not_sent"; }
command -v bash >/dev/null || give_up "it lacks bash"
for part; do
	case $part in /*) [ -f "$part" ] || give_up "it has lost $part" ;; esac
done

# bash has no time limit for connecting, so a first connection tries the way.
status=0
said=$(timeout 4 bash --norc -c 'exec 3>"$0"' "$port" 2>&1) || status=$?
[ $status != 124 ] || give_up "connect: Connection timed out"
[ $status = 0 ] || give_up "connect: ${said##*: }"

# Reading containerd's file takes a fraction of the time that asking for it does.
exec timeout "$limit" bash --norc -euc '
	exec >"$0"
	printf %s "$1"
	shift
	for part; do
		blob=/var/lib/containerd/io.containerd.content.v1.content/blobs/sha256/${part#sha256:}
		if [[ $part == /* ]]; then
			cat -- "$part"
		elif [[ -f $blob ]]; then
			cat -- "$blob"
		else
			ctr -n k8s.io content get "$part"
		fi
	done' "$port" "$greeting" "$@"
