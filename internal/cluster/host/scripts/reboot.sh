# Reboots the host, unless it has rebooted already or is about to.
# Arguments: the ID of the boot that is to end; the node; "static" if it has static pods, or "";
# and whether it has asked for the reboot.
[ "$(cat /proc/sys/kernel/random/boot_id)" = "$1" ] || exit 0
[ "$(systemctl is-system-running)" != stopping ] || exit 0
if [ "$4" = true ]; then printf '%s\n%s\n' "$1" "$(packages)" | put $rebooted; fi
# systemd would stop all pods at once, and then wait 90 s for an API server that has lost its etcd and its network.
[ -z "$3" ] || stop_kubelet_and_pods "$2" "$3"
# The delay lets this command report its success before sshd stops.
systemd-run -q --collect --on-active=1 --timer-property=AccuracySec=100ms systemctl reboot
