# Comes before remove-kubernetes.sh, and saves the snapshots that upgrades left.
# It shifts off its one argument: etcd's folder.
kept_dir=$1
shift
keeping() { mktemp -d -- "$kept_dir/before-restore-$(date -u +%Y%m%dT%H%M%SZ)-XXX"; }
if [ -d /var/lib/pando/snapshots ]; then
	mkdir -p -- "$kept_dir"
	kept=$(keeping)
	mv -- /var/lib/pando/snapshots "$kept"
fi
