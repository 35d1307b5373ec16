# Restarts static pods with the configuration in /run/pando/kubeadm.yaml. One that already has it is left running.
# Arguments: the node, kubeadm's path, the components, and the files being updated.
node=$1 kubeadm=$2 components=$3
shift 3
trap 'rm -rf /run/pando/kubeadm.yaml /run/pando/manifests' EXIT
[ -x "$kubeadm" ] || kubeadm=kubeadm

[ "$components" = etcd ] || init_phase "$kubeadm" control-plane all
case " $components " in *" etcd "*) init_phase "$kubeadm" etcd local ;; esac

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
	case " $components " in
	*" kube-apiserver "*) restart="$restart kube-apiserver" ;;
	*) if [ -f $good/kube-apiserver ]; then # which a host with only etcd lacks
		restart="$restart kube-apiserver"
		sed 1d $good/kube-apiserver >/run/pando/manifests/kube-apiserver.yaml
	fi ;;
	esac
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
