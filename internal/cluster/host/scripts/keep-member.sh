# Records a new etcd member as good, and the host as a member.
keep
sync -d $good
mv /var/lib/pando/mark.next /var/lib/pando/mark.json
sync -d /var/lib/pando
