# Restarts static pods with the configuration in /run/pando/kubeadm.yaml. One that already has it is left running.
# Arguments: the node, kubeadm's path, the components, and the files being updated.
node=$1 kubeadm=$2 components=$3
shift 3
trap 'rm -rf /run/pando/kubeadm.yaml /run/pando/manifests' EXIT
[ -x "$kubeadm" ] || kubeadm=kubeadm
rm -rf /run/pando/manifests
mkdir -p /run/pando/manifests /etc/kubernetes/manifests

# kubeadm writes where the kubelet looks, so it gets its own mount namespace.
render() {
	unshare -m sh -euc 'mount --bind /run/pando/manifests /etc/kubernetes/manifests; exec "$@"' sh \
		"$kubeadm" init phase "$@" --config /run/pando/kubeadm.yaml
}
render control-plane all
case " $components " in *" etcd "*) render etcd local ;; esac

new_files='' restart=''
for path; do [ ! -e "$(beside "$path" next)" ] || new_files=yes; done
for component in $components; do
	if [ -n "$new_files" ] || [ "$(cat "/run/pando/manifests/$component.yaml")" != "$(cat "$(live "$component")" 2>/dev/null)" ]; then
		restart="$restart $component"
	fi
done
case "$restart " in
*" kube-apiserver "*) ;;
*" etcd "*)
	restart="$restart kube-apiserver"
	case " $components " in *" kube-apiserver "*) ;; *) sed 1d $good/kube-apiserver >/run/pando/manifests/kube-apiserver.yaml ;; esac
	;;
esac

stop_pods "$node" $restart
for path; do try "$path"; done
touch /run/pando/tried
for component in $restart; do
	put "$(live "$component")" <"/run/pando/manifests/$component.yaml"
	# An API server without etcd lets requests hang for 20 s, among them the kubelet's for etcd's mirror pod.
	polls_left=100
	while [ "$component" = etcd ] && [ $polls_left -gt 0 ] && [ -z "$(containers "$node" etcd)" ]; do
		polls_left=$((polls_left - 1))
		sleep 0.2
	done
done
