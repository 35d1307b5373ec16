# Comes before each of the other scripts.
# Arguments: key, known hosts, folder of parts, version, pause image, etcd's tag, number of control planes, addresses.
set -euo pipefail
key=$1 known=$2 parts=$3 version=$4 pause=$5 etcd=$6 planes=$7
hosts=("${@:8}")
first=${hosts[0]}

on() { ssh -F none -i "$key" -o UserKnownHostsFile="$known" -o BatchMode=yes "root@$1" "${@:2}"; }
kubectl() { on "$first" kubectl --kubeconfig /etc/kubernetes/admin.conf "$@"; }
stage() { echo "$1 at $SECONDS s"; }
each() {
	local host job jobs=()
	for host in "${hosts[@]}"; do
		"$1" "$host" &
		jobs+=($!)
	done
	for job in "${jobs[@]}"; do wait "$job"; done
}
import_images() {
	for image in "$parts"/images/*.tar; do
		[[ $image == */haproxy.tar ]] || on "$1" ctr -n k8s.io images import - <"$image" >/dev/null
	done
}

# These checks would fail on hosts that share a kernel without modules.
ignored=SystemVerification
