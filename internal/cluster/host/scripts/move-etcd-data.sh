# Follows remove-kubernetes.sh: moves etcd's data out of the way. Its manifest must be gone for good
# first, or after a power cut etcd would start afresh on the empty folder.
sync -d /etc/kubernetes/manifests
if [ -d "$kept_dir/member" ]; then
	kept=$(keeping)
	mv -- "$kept_dir/member" "$kept"
	sync -d -- "$kept_dir"
fi
