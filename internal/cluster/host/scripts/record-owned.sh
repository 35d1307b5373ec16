# Records what is about to be written, so that an interrupted run leaves no file that Pando does not know of.
# Arguments: pairs of a list's name and an entry for it.
umask 077
cd /var/lib/pando
while [ $# -gt 0 ]; do
	grep -sqxF -- "$2" "$1" || printf '%s\n' "$2" >>"$1"
	shift 2
done
sync -d -- *
