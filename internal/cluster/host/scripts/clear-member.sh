# Removes a member that has left etcd from a node that stays. The host record changes last.
# Arguments: the node, etcd's folder, and the certificates to remove.
node=$1 etcd_dir=$2
shift 2
# The good copy goes first, so that no repair brings the pod back. Both must be gone for good before the data.
rm -f $good/etcd "$(live etcd)"
sync -d $good /etc/kubernetes/manifests
end_container "$node" etcd 50
remove_tree "$etcd_dir/member"
rmdir -- "$etcd_dir" 2>/dev/null || true
rm -f -- "$@"
mv /var/lib/pando/mark.next /var/lib/pando/mark.json
sync -d /var/lib/pando
