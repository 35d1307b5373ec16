# Functions for updating a component so that it can be rolled back.
#
# /var/lib/pando/good/COMPONENT holds, in one file, the component's revision (line 1) and the configuration
# with which it last worked. Any other file of an update has its staged and its previous version beside it,
# under hidden names, which the kubelet ignores.

good=/var/lib/pando/good

live() {
	case $1 in
	kubelet) echo /var/lib/kubelet/config.yaml ;;
	*) echo "/etc/kubernetes/manifests/$1.yaml" ;;
	esac
}
beside() { printf '%s/.%s.pando-%s\n' "${1%/*}" "${1##*/}" "$2"; }

# put PATH replaces PATH with standard input, whole or not at all.
put() {
	mkdir -p "${1%/*}"
	(umask 077 && cat >"$(beside "$1" new)")
	sync -d "$(beside "$1" new)"
	mv "$(beside "$1" new)" "$1"
}

# keep records each component in /run/pando/revisions, which has lines of "COMPONENT REVISION", as good.
keep() {
	while read -r component revision; do
		configuration=$(cat "$(live "$component")")
		printf '%s\n%s\n' "$revision" "$configuration" | put "$good/$component"
	done </run/pando/revisions
}

# restore COMPONENT puts back the configuration with which it last worked.
restore() {
	configuration=$(sed 1d "$good/$1")
	printf '%s\n' "$configuration" | put "$(live "$1")"
}

# try PATH moves the staged version, if there is one, into place. Repeated, it keeps the first previous version.
try() {
	[ -e "$(beside "$1" next)" ] || return 0
	[ -e "$(beside "$1" old)" ] || [ ! -e "$1" ] || ln "$1" "$(beside "$1" old)"
	mv "$(beside "$1" next)" "$1"
}

# revert PATH undoes try, and keeps the staged version for the next attempt.
revert() {
	[ -e "$(beside "$1" old)" ] || return 0
	[ ! -e "$1" ] || mv -f "$1" "$(beside "$1" next)"
	mv "$(beside "$1" old)" "$1"
}

# reader_of PATH prints the service, other than the kubelet, that has to restart when a program or a file changes.
reader_of() {
	case $1 in
	/etc/containerd/config.toml | */containerd.service | /usr/local/bin/containerd*) echo containerd ;;
	*/pando-proxy.service) echo pando-proxy ;;
	esac
}

# restart_services SERVICE... restarts each with its present unit, in the order that the units ask for.
restart_services() {
	[ $# -gt 0 ] || return 0
	systemctl daemon-reload
	systemctl restart "$@"
}

# containers NODE COMPONENT prints the running containers of a static pod.
containers() {
	running=$(ctr -n k8s.io tasks ls | grep RUNNING | cut -d' ' -f1)
	ctr -n k8s.io containers ls -q "labels.\"io.kubernetes.pod.name\"==\"$2-$1\",labels.\"io.kubernetes.container.name\"==\"$2\"" |
		grep -xF "${running:-none}" || true
}

# stop_pod NODE COMPONENT takes a static pod's manifest away, and waits until it has stopped.
stop_pod() {
	rm -f "$(live "$2")"
	polls_left=200
	while [ -n "$(containers "$1" "$2")" ]; do
		# An API server that has stopped listening only waits for watches, which never end.
		if [ "$2" = kube-apiserver ] && [ $polls_left -gt 8 ] && ! grep -qs ':192B [0:]* 0A' /proc/net/tcp /proc/net/tcp6; then
			polls_left=8
		fi
		polls_left=$((polls_left - 1))
		if [ $polls_left -lt -50 ]; then
			echo "$2 does not stop" >&2
			return 1
		elif [ $polls_left -le 0 ]; then
			for container in $(containers "$1" "$2"); do ctr -n k8s.io tasks kill -s KILL "$container" || true; done
		fi
		sleep 0.2
	done
}

# stop_pods NODE COMPONENT... stops etcd last, so that its API server never serves without it.
stop_pods() {
	node=$1 pids=''
	shift
	for component; do
		if [ "$component" != etcd ]; then
			stop_pod "$node" "$component" &
			pids="$pids $!"
		fi
	done
	for pid in $pids; do wait "$pid"; done
	case " $* " in *" etcd "*) stop_pod "$node" etcd ;; esac
}
