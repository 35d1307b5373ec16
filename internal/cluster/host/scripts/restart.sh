# Restarts the services in the arguments, in order. One that fails does not keep the others down.
status=0
systemctl daemon-reload
for service; do
	systemctl reset-failed "$service" 2>/dev/null || true
	enable_service "$service" && systemctl restart "$service" || status=1
done
exit $status
