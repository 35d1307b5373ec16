# Follows revisions.sh and chains.sh.

# end_container NODE COMPONENT POLLS asks a static pod's container to stop, and kills it after so many fifths of a second.
end_container() {
	polls_left=$3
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
	# The API server goes first, so that it never serves without etcd. It stops listening at once, and then waits for watches.
	end_container "$1" kube-apiserver 6
	if [ "$2" = static ]; then
		for component in kube-controller-manager kube-scheduler; do end_container "$1" $component 50; done
		# A member that leads hands over only after it has waited for its clients, for 5 s and two election timeouts.
		end_container "$1" etcd 150
		return
	fi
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
