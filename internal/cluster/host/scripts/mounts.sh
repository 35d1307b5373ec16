# Functions that never touch other file systems. rm --one-file-system would walk into a bind mount of the same one.

# mount_points prints every mount point, latest first.
mount_points() {
	cut -d' ' -f5 /proc/self/mountinfo | sed 's/\\/\\0/g' | tac | while IFS= read -r point; do
		printf '%b\n' "$point"
	done
}

newline='
'
read_mounts() { mounts=$newline$(mount_points)$newline; }
is_mount() { case $mounts in *"$newline$1$newline"*) ;; *) return 1 ;; esac }
holds_mount() { case $mounts in *"$newline$1/"*) ;; *) return 1 ;; esac }

# each_entry DIR COMMAND runs COMMAND on everything in DIR that neither is nor contains a mount. DIR has no symbolic link in it.
each_entry() (
	for entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do
		if [ ! -e "$entry" ] && [ ! -L "$entry" ] || [ "$entry" = "$1/lost+found" ] || is_mount "$entry"; then
			continue
		elif holds_mount "$entry"; then
			each_entry "$entry" "$2"
		else
			"$2" "$entry"
		fi
	done
)

remove_entry() { rm -rf --one-file-system -- "$1"; }

# remove_tree DIR removes DIR, but for the mounts in it. If DIR is itself a mount or a link, it is emptied.
remove_tree() {
	[ -d "$1" ] || return 0
	read_mounts
	each_entry "$(readlink -f -- "$1")" remove_entry
	rmdir -- "$1" 2>/dev/null || true
}

# unmount_below DIR detaches all that is mounted below DIR. Nothing on those file systems is touched.
unmount_below() {
	[ -d "$1" ] || return 0
	below=$(readlink -f -- "$1")
	mount_points | while IFS= read -r point; do
		case $point in "$below"/*) umount -c -l -- "$point" 2>/dev/null || true ;; esac
	done
}
