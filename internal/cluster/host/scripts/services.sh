# Follows haproxy.sh: brings up the services in their present configuration.
# Arguments: HAProxy's image or "", the folder for its copy, and the services.
[ -z "$1" ] || unpack_haproxy "$1" "$2"
for service in $3; do
	enable_service "$service"
	if grep -sqx "$service" /var/lib/pando/restart; then systemctl restart "$service"; else systemctl start "$service"; fi
done
rm -f /var/lib/pando/restart
