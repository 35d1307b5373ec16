# Comes before scrub.sh, and saves from it the snapshots that upgrades left. Argument, taken off: etcd's folder.
kept_dir=$1
shift
keeping() { mktemp -d -- "$kept_dir/before-restore-$(date -u +%Y%m%dT%H%M%SZ)-XXX"; }
if [ -d /var/lib/pando/snapshots ]; then
	mkdir -p -- "$kept_dir"
	kept=$(keeping)
	mv -- /var/lib/pando/snapshots "$kept"
fi
