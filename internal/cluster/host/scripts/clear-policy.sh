# Removes the rules of kube-network-policies once its pod has gone, since until then it would write them again.
# Argument: its queue.
waited=0
while grep -qs "^ *$1 " /proc/net/netfilter/nfnetlink_queue; do
	if [ $((waited += 1)) -gt 180 ]; then
		echo "kube-network-policies still runs" >&2
		exit 1
	fi
	sleep 1
done
nft 'add table inet kube-network-policies; delete table inet kube-network-policies'
