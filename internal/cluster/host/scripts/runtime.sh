# Removes the files in the arguments, and brings containerd up with its present configuration. If it does not work with
# that, the files that keep-previous.sh has kept are put back.

# each_kept COMMAND runs COMMAND with each path that has a previous version, and the start of that version's name.
each_kept() {
	while IFS= read -r path; do
		kept=${path%/*}/.${path##*/}.pando
		if [ -e "$kept-previous" ] || [ -e "$kept-absent" ]; then "$1" "$path" "$kept"; fi
	done </var/lib/pando/files
}
forget() { rm -f -- "$2-previous" "$2-absent"; }
put_back() {
	if [ -e "$2-absent" ]; then
		rm -f -- "$1"
	elif [ "$(stat -c %i -- "$1" 2>/dev/null)" != "$(stat -c %i -- "$2-previous")" ]; then # mv refuses one file's two names
		mv -f -- "$2-previous" "$1"
	fi
	forget "$@"
	restored="$restored${restored:+, }$1"
}

# bring_up VERB starts or restarts containerd, and prints the cause if the kubelet could not use it. With a setting that
# it rejects, containerd still starts, but without its CRI plugin.
bring_up() {
	if ! systemctl "$1" containerd >/dev/null 2>&1; then
		if said=$(containerd config dump 2>&1 >/dev/null); then
			journalctl --sync || true
			said=$(journalctl -q --no-pager -o cat -n 20 _SYSTEMD_UNIT=containerd.service)
		fi
		echo "containerd does not start: $(printf '%s\n' "$said" | tail -n 1 | cut -c-400)"
	elif ! ctr plugins ls | grep -qE '^io\.containerd\.grpc\.v1 +cri +[^ ]+ +ok'; then
		said=$(ctr plugins ls --detailed id==cri 2>&1 | sed -n 's/^[[:space:]]*Message:[[:space:]]*//p' | cut -c-400)
		echo "containerd's CRI plugin does not start: ${said:-it is disabled, or containerd does not answer}"
	fi
}

rm -f -- "$@"
if grep -sqx kernel /var/lib/pando/restart; then configure_kernel; fi
discard_empty_chains
systemctl daemon-reload
enable_service containerd
cause='' restored=''
if grep -sqx containerd /var/lib/pando/restart; then
	cause=$(bring_up restart)
elif ! systemctl is-active -q containerd; then
	cause=$(bring_up start)
fi
if [ -z "$cause" ]; then
	[ ! -f /var/lib/pando/files ] || each_kept forget
	exit 0
fi

each_kept put_back
if [ -z "$restored" ]; then
	echo "error: $cause; check the files in /etc/containerd/conf.d"
	exit 1
fi
systemctl daemon-reload
if [ -z "$(bring_up restart)" ]; then
	sed -i '/^containerd$/d' /var/lib/pando/restart
	echo "error: $cause; it works again now that the change to $restored is undone"
else
	echo "error: $cause; undoing the change to $restored has not helped, so check the other files in /etc/containerd/conf.d"
fi
exit 1
