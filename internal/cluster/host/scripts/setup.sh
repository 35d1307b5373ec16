# Prints what an export needs of a host, as observe.sh does. It changes nothing.
# Arguments: the paths of further files to read.
say() { printf '%s\n' "$*"; }
each() { while IFS= read -r line; do say "$1 $line"; done; }
blob() { [ ! -f "$2" ] || say "$1 $(base64 -w0 <"$2")"; }
# The size is in kibibytes. No Cluster holds a larger file.
content() {
	[ -z "$(find -L "$1" -maxdepth 0 -type f -size -1025k 2>/dev/null)" ] ||
		say "content $(stat -L -c %a -- "$1") =$(base64 -w0 <"$1") $1"
}

say "hostname $(uname -n)"
ip -o -4 addr show | each address
blob mark /var/lib/pando/mark.json
blob ca /etc/kubernetes/pki/ca.crt
blob admin /etc/kubernetes/admin.conf
[ ! -f /etc/pando/haproxy/localhost.cfg ] || say localhost-api
[ ! -f /etc/pando/approvals ] || say approver
[ ! -f /var/lib/pando/inline ] || each inline </var/lib/pando/inline
[ ! -f /var/lib/pando/files ] || while IFS= read -r path; do
	say "owned $path"
	content "$path"
done </var/lib/pando/files
for path in "$@" /etc/containerd/certs.d/*/hosts.toml /etc/containerd/certs.d/*/ca.crt; do content "$path"; done

pid=$(systemctl show -p MainPID --value containerd.service)
[ "$pid" = 0 ] || tr '\0' '\n' <"/proc/$pid/environ" | grep -iE '^(https?|no)_proxy=' | each environment

# These name the control planes. Without its pod, nginx's or HAProxy's file is about something else.
{
	cat /etc/pando/haproxy/haproxy.cfg /etc/kubernetes/kubelet.conf || true
	[ ! -f /etc/kubernetes/manifests/nginx-proxy.yml ] || cat /etc/nginx/nginx.conf
	[ ! -f /etc/kubernetes/manifests/haproxy.yml ] || cat /etc/haproxy/haproxy.cfg
} 2>/dev/null | grep -E '^\s*server:? ' | each server
