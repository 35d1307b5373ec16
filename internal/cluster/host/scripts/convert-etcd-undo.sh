# Follows revisions.sh and enable.sh: stops etcd's static pod, and starts the service again. Argument: the node.
stop_pod "$1" etcd
rm -f $good/etcd /var/lib/pando/mark.next
sync -d /etc/kubernetes/manifests
enable_service etcd.service
systemctl start --no-block etcd.service
