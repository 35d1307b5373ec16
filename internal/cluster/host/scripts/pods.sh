# Follows revisions.sh and chains.sh.

# stop_all_pods NODE ends every container and its shim, so that another minor version of containerd finds none to take
# over. The kubelet stays stopped, and starts the pods again when it is restarted.
stop_all_pods() {
	systemctl stop kubelet
	# The API server goes first, so that it never serves without etcd. It stops listening at once, and then waits for watches.
	for signal in TERM KILL; do
		for container in $(containers "$1" kube-apiserver 2>/dev/null); do
			ctr -n k8s.io tasks kill -s $signal "$container" || true
			[ $signal = KILL ] || sleep 2
		done
	done
	for signal in TERM KILL; do
		systemctl kill -s $signal kubepods.slice 2>/dev/null || true
		polls_left=75
		while [ $polls_left -gt 0 ] && [ -n "$(ctr -n k8s.io tasks ls -q 2>/dev/null)" ]; do
			polls_left=$((polls_left - 1))
			sleep 0.2
		done
	done
	discard_empty_chains
}
