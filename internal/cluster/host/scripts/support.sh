# Prints what helps to find out why a host does not work, as lines of "NAME BASE64". It changes nothing.
# It reads no key, kubeconfig, manifest, declared file or log of a workload.
part() {
	name=$1
	shift
	printf '%s %s\n' "$name" "$(timeout 20 "$@" 2>&1 </dev/null | tail -c 2000000 | base64 -w0)"
}
units='containerd kubelet pando-proxy pando-network pando-service-route pando-approver pando-step'

part versions.txt sh -c 'uname -a; cat /etc/os-release; systemctl --version | head -n 1
	containerd --version; runc --version; kubelet --version; kubeadm version -o short'
part system.txt sh -c 'date -u; cat /proc/uptime /proc/loadavg /proc/meminfo /proc/swaps; df -h -x overlay -x tmpfs'
part network.txt sh -c 'ip address; ip route show table all; cat /etc/resolv.conf'
part firewall.txt sh -c 'nft list ruleset || iptables-save'
part units.txt systemctl list-units --all --no-pager --type service
# Unlike systemctl status, this shows no arguments of processes.
part services.txt systemctl show -p Id,ActiveState,SubState,Result,NRestarts,ActiveEnterTimestamp,DropInPaths $units
part containers.txt sh -c 'ctr -n k8s.io containers ls; ctr -n k8s.io tasks ls; ctr -n k8s.io images ls -q'
for record in mark receipt trial; do
	[ ! -f /var/lib/pando/$record.json ] || part records/$record.json cat /var/lib/pando/$record.json
done
for unit in $units; do part "logs/$unit.log" journalctl -q --no-pager -o short-iso -n 5000 -u "$unit"; done
part logs/kernel.log journalctl -q --no-pager -o short-iso -n 1000 -k
part logs/kernel-previous-boot.log journalctl -q --no-pager -o short-iso -n 1000 -k -b -1
[ ! -f /run/pando/step.log ] || part logs/last-step.log cat /run/pando/step.log
for container in etcd kube-apiserver kube-controller-manager kube-scheduler kube-proxy coredns; do
	# The latest two starts: after a crash, the cause is in the earlier one.
	logs=$(ls -tr /var/log/pods/kube-system_"$container"-*/"$container"/*.log 2>/dev/null | tail -n 2)
	# An API server's standard output may be an audit log, with the bodies of Secrets.
	streams='stderr|stdout'
	[ $container != kube-apiserver ] || streams=stderr
	[ -z "$logs" ] || part "logs/$container.log" grep -hE "^[^ ]+ ($streams) " $logs
done
for pod in kube-system_pando-flannel/flannel kube-system_pando-network-policy/policy \
	metallb-system_controller/controller metallb-system_speaker/speaker; do
	logs=$(ls -tr /var/log/pods/"${pod%/*}"-*/"${pod#*/}"/*.log 2>/dev/null | tail -n 4)
	[ -z "$logs" ] || part "logs/network-${pod#*/}.log" cat $logs
done
