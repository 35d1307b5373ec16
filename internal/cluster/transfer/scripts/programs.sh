# consume splits standard input into programs, and puts each in place whole or not at all, as ssh.WriteFile does.
# Arguments: for each program its path, its size, and the SHA-256 to check or "".
consume() {
	tmp=''
	trap 'rm -f -- "$tmp"' EXIT
	trap 'exit 1' HUP PIPE TERM
	refuse() { echo "$*" >&2 && exit 1; }
	while [ $# -gt 0 ]; do
		[ ! -d "$1" ] || refuse "$1 is a folder"
		[ -d "${1%/*}" ] || (umask 022 && mkdir -p -- "${1%/*}")
		tmp=$(mktemp -- "${1%/*}/.pando-write.XXXXXX")
		chmod 755 "$tmp"
		take "$2" of="$tmp"
		size=$(stat -c %s -- "$tmp")
		[ "$size" = "$2" ] || refuse "$1: got $size bytes of $2"
		[ -z "$3" ] || [ "$(sha256sum <"$tmp")" = "$3  -" ] || refuse "$1 does not match its checksum"
		sync -d -- "$tmp"
		# This fails once the run has ended, and with it its lock on the host.
		echo
		mv -f -- "$tmp" "$1"
		shift 3
	done
}
