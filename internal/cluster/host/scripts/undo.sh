# Follows scrub.sh: marks the host as one that has not begun to join.
systemctl enable -q --now containerd
mv /var/lib/pando/mark.undone /var/lib/pando/mark.json
sync -d /var/lib/pando
