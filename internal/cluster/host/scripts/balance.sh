# Makes the argument HAProxy's configuration. A running HAProxy takes it on without refusing a connection.
umask 022
mkdir -p /etc/pando/haproxy
cd /etc/pando/haproxy
printf '%s' "$1" >haproxy.new
sync -d haproxy.new
mv haproxy.new haproxy.cfg
pid=$(systemctl show -p MainPID --value pando-proxy.service)
[ "$pid" = 0 ] || kill -USR2 "$pid"
