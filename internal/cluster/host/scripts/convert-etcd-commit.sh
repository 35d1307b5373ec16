# Follows before-adoption.sh: records etcd's static pod as good, and takes the service away.
unit=/etc/systemd/system/etcd.service
keep
mv /var/lib/pando/mark.next /var/lib/pando/mark.json
save $unit
save /etc/etcd.env
remove_at_reset /etc/ssl/etcd/ssl/*
sync -d /var/lib/pando $kept$unit $kept/etc/etcd.env
systemctl disable -q --no-reload etcd.service
rm -f $unit /etc/etcd.env $unit.d/10-pando.conf
rmdir $unit.d 2>/dev/null || true
systemctl daemon-reload
