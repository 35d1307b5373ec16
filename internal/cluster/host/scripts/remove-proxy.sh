# Follows haproxy.sh: removes Pando's proxy from a host that no longer uses it. What shows that it is there goes last.
systemctl disable -q --no-reload pando-proxy.service 2>/dev/null || true
systemctl stop pando-proxy.service 2>/dev/null || ! systemctl is-active -q pando-proxy.service
prune_haproxy ''
rm -f /etc/systemd/system/pando-proxy.service
systemctl daemon-reload
rm -rf /etc/pando/haproxy
sync -d /etc/pando
