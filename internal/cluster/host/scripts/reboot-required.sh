# Prints "yes" if the host asks for a reboot: by a file on Debian, Ubuntu and SUSE, and through dnf elsewhere.
# It prints "still" if Pando has rebooted it for the same request.
answered() { [ -f $rebooted ] && [ "$(head -n 1 $rebooted)" != "$(cat /proc/sys/kernel/random/boot_id)" ]; }
for file in /run/reboot-required /run/reboot-needed; do
	[ -e $file ] || continue
	# No file outlives a boot, so this one was made again: by the boot itself, or for a later reason.
	if answered && [ $(($(stat -c %Y $file) - $(stat -c %Y $rebooted))) -lt 1800 ]; then echo still; else echo yes; fi
	exit 0
done
command -v dnf >/dev/null || exit 0
# A missing plugin has the same exit status as a yes, so the answer is in the text.
answer=$(LC_ALL=C dnf -C --disablerepo='*' needs-restarting -r 2>&1) || true
case $answer in
*'Reboot is required'*) if answered && [ "$(sed 1d $rebooted)" = "$(packages)" ]; then echo still; else echo yes; fi ;;
*'Reboot should not be necessary'*) ;;
*)
	echo "dnf needs-restarting, of dnf-plugins-core, failed: $answer" >&2
	exit 1
	;;
esac
