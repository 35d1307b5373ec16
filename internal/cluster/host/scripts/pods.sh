# Follows revisions.sh and chains.sh.

# end_container NODE COMPONENT asks a static pod's container to stop, and kills it when it has had its time.
end_container() {
	case $2 in
	kube-apiserver) polls_left=6 ;; # It stops listening at once, and then only waits for watches.
	etcd) polls_left=150 ;;         # A leader hands over only after 5 s and two election timeouts.
	*) polls_left=50 ;;
	esac
	for signal in TERM KILL; do
		for container in $(containers "$1" "$2" 2>/dev/null); do ctr -n k8s.io tasks kill -s $signal "$container" || true; done
		while [ $polls_left -gt 0 ] && [ -n "$(containers "$1" "$2" 2>/dev/null)" ]; do
			polls_left=$((polls_left - 1))
			sleep 0.2
		done
	done
}

# stop_kubelet_and_pods NODE WHICH stops the "static" pods of a control plane, or "all" containers with their shims, so
# that another minor version of containerd finds none to take over. The kubelet starts them when it is restarted.
stop_kubelet_and_pods() {
	systemctl stop kubelet
	# The API server goes first, so that it never serves without etcd.
	for component in kube-apiserver kube-controller-manager kube-scheduler etcd; do end_container "$1" $component; done
	[ "$2" != static ] || return 0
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
