# Writes the argument as HAProxy's configuration. A running HAProxy reloads it without refusing a connection.
umask 022
mkdir -p /etc/pando/haproxy
cd /etc/pando/haproxy
printf '%s' "$1" >haproxy.new
sync -d haproxy.new
mv haproxy.new haproxy.cfg
pid=$(systemctl show -p MainPID --value pando-proxy.service)
[ "$pid" = 0 ] || kill -USR2 "$pid"
