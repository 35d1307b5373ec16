# Follows remove-kubernetes.sh: records that the host has not begun to join.
systemctl enable -q --now containerd
mv /var/lib/pando/mark.undone /var/lib/pando/mark.json
sync -d /var/lib/pando
