# Follows revisions.sh: points the host's kubeconfigs at another endpoint.
# Arguments: the present and the new endpoint of the administrators' kubeconfigs, and then of the kubelet's.
# Where the present one is "", they stay.

# repoint NAME PRESENT NEW
repoint() {
	[ -n "$2" ] && [ -f "/etc/kubernetes/$1.conf" ] || return 0
	present=$(printf '%s\n' "$2" | sed 's/[].[]/\\&/g')
	text=$(sed "s|^\( *server: \"\{0,1\}https://\)$present|\1$3|" "/etc/kubernetes/$1.conf")
	printf '%s\n' "$text" | put "/etc/kubernetes/$1.conf"
}
repoint super-admin "$1" "$2"
repoint admin "$1" "$2"
repoint kubelet "$3" "$4"
sync -d /etc/kubernetes
[ -z "$3" ] || systemctl restart kubelet
