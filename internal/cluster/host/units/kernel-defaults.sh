# With protectKernelDefaults the kubelet requires these, and does not set them itself.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
	kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
	path=/proc/sys/${setting%=*}
	[ ! -w "$path" ] || [ "$(cat "$path")" = "${setting#*=}" ] || echo "${setting#*=}" >"$path"
done
