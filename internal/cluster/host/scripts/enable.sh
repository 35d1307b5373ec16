# enable_service NAME enables a unit. It spares the slow reload, unless systemd has the unit loaded as disabled, and
# would go on reporting that.
enable_service() {
	systemctl enable -q --no-reload "$1" || return
	[ "$(systemctl show -p UnitFileState --value "$1")" = enabled ] || systemctl daemon-reload
}

