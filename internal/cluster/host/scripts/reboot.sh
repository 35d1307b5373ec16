# Reboots the host, unless it has rebooted already or is about to. Argument: the ID of the boot that is to end.
[ "$(cat /proc/sys/kernel/random/boot_id)" = "$1" ] || exit 0
[ "$(systemctl is-system-running)" != stopping ] || exit 0
# The delay lets this command report its success before sshd stops.
systemd-run -q --collect --on-active=1 --timer-property=AccuracySec=100ms systemctl reboot
