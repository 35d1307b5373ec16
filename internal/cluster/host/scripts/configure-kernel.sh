# configure_kernel loads the modules and sets the sysctls of the host's pool. Unlike systemd at boot, it fails on one
# that the kernel refuses.
configure_kernel() {
	grep -sv '^#' /etc/modules-load.d/pando-pool.conf | while read -r module; do
		if ! [ -d "/sys/module/$(echo "$module" | tr - _)" ] && ! cause=$(modprobe -- "$module" 2>&1); then
			echo "error: load the kernel module $module: $cause"
			exit 1
		fi
	done
	grep -sv '^#' /etc/sysctl.d/99-zz-pando-pool.conf | while read -r key _ value; do
		# As in sysctl.d, a key whose first separator is a slash is a path already.
		case ${key%%.*} in */*) path=$key ;; *) path=$(echo "$key" | tr ./ /.) ;; esac
		if ! [ -f "/proc/sys/$path" ]; then
			echo "error: the kernel has no sysctl $key; check its name, and whether it needs a kernel module"
			exit 1
		elif ! cause=$(printf '%s\n' "$value" | tee "/proc/sys/$path" 2>&1 >/dev/null); then
			echo "error: set the sysctl $key to $value: ${cause##*: }"
			exit 1
		fi
	done
}
