# Runs /run/pando/step.sh in a unit of its own, which outlives this connection, and waits for it.
# Arguments: the step's action, by which a later run knows what is under way; and its time limit in seconds.
status=0
# Under SELinux, programs with a domain of their own, such as nft, may only append to the log.
rm -f /run/pando/step.log
systemd-run -q --unit pando-step --description "pando $1" --collect --service-type oneshot -p "TimeoutStartSec=$2" \
	/bin/sh -c 'exec /bin/sh -eu /run/pando/step.sh >>/run/pando/step.log 2>&1' 2>/run/pando/start.log || status=$?
[ $status != 0 ] || exit 0
if [ -s /run/pando/step.log ]; then tail -n 60 /run/pando/step.log; else cat /run/pando/start.log; fi
exit $status
