# Prints "yes" if the host asks for a reboot: by a file on Debian, Ubuntu and SUSE, and through dnf elsewhere.
if [ -e /run/reboot-required ] || [ -e /run/reboot-needed ]; then
	echo yes
elif command -v dnf >/dev/null; then
	# A missing plugin has the same exit status as a yes, so the answer is in the text.
	answer=$(LC_ALL=C dnf -C --disablerepo='*' needs-restarting -r 2>&1) || true
	case $answer in
	*'Reboot is required'*) echo yes ;;
	*'Reboot should not be necessary'*) ;;
	*)
		echo "dnf needs-restarting, of dnf-plugins-core, failed: $answer" >&2
		exit 1
		;;
	esac
fi
