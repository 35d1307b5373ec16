# Follows haproxy.sh: brings up the services in their present configuration.
# Arguments: HAProxy's image or "", the folder for its copy, and the services.
[ -z "$1" ] || unpack_haproxy "$1" "$2"
for service in $3; do
	systemctl enable -q --no-reload "$service"
	if grep -sqx "$service" /var/lib/pando/restart; then systemctl restart "$service"; else systemctl start "$service"; fi
done
# Until a reload, systemd goes on reporting a unit as disabled that was loaded, and asked about, before it was enabled.
for service in $3; do
	[ "$(systemctl show -p UnitFileState --value "$service")" = enabled ] || systemctl daemon-reload
done
rm -f /var/lib/pando/restart
