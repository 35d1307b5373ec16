# Removes a member that has left etcd from a node that stays. The host record changes last.
# Arguments: the node, etcd's folder, and the certificates to remove.
node=$1 etcd_dir=$2
shift 2
# The good copy goes first, so that no repair brings the pod back. Both must be gone for good before the data.
rm -f $good/etcd "$(live etcd)"
sync -d $good /etc/kubernetes/manifests
# A removed member exits, and the kubelet starts it again, which would make its folder anew. That may happen until the
# kubelet has stopped the pod's sandbox.
pod_runs() {
	ids=$(ctr -n k8s.io containers ls -q "labels.\"io.kubernetes.pod.name\"==\"etcd-$node\"")
	[ -n "$ids" ] && ctr -n k8s.io tasks ls -q | grep -qxF "$ids"
}
polls_left=200
while [ $polls_left -gt 0 ] && systemctl is-active -q kubelet && pod_runs; do
	polls_left=$((polls_left - 1))
	sleep 0.2
done
end_container "$node" etcd
remove_tree "$etcd_dir/member"
rmdir -- "$etcd_dir" 2>/dev/null || true
rm -f -- "$@"
mv /var/lib/pando/mark.next /var/lib/pando/mark.json
sync -d /var/lib/pando
