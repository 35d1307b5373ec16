# Puts components back as they last worked, and ends any update in progress.
# Arguments: the node; its static pods and the kubelet, if they are to be rolled back; "all" or "static" to restart
# those pods, or ""; and the paths being updated.
node=$1 components=$2 which=$3 pods='' services='' kubelet=''
shift 3
if [ -n "$which" ]; then
	stop_kubelet_and_pods "$node" "$which"
	kubelet=kubelet
fi
for component in $components; do
	if [ "$component" = kubelet ]; then kubelet=kubelet; else pods="$pods $component"; fi
done
stop_pods "$node" $pods
for path; do
	[ ! -e "$(beside "$path" old)" ] || services="$services $(reader_of "$path")"
	revert "$path"
done
for component in $components; do restore "$component"; done
restart_services $services $kubelet
rm -f /var/lib/pando/trial.json
sync -d /var/lib/pando
