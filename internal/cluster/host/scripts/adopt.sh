# Adopts a node that kubeadm set up, and restarts nothing. At every point the node would boot and work.
# Arguments: the kubelet's flags, the names of the programs, and the files that Pando will replace.
flags=$1 programs=$2
shift 2
for path in "$@" /var/lib/kubelet/config.yaml /var/lib/kubelet/kubeadm-flags.env /etc/kubernetes/manifests; do save "$path"; done

# The node keeps the builds that it has, at the paths where Pando will update them.
for name in $programs; do
	path=/usr/local/bin/$name
	[ ! -e "$path" ] || continue
	install -D -m 755 "$(command -v "$name")" "$(beside "$path" new)"
	sync -d "$(beside "$path" new)"
	mv "$(beside "$path" new)" "$path"
done
printf 'KUBELET_KUBEADM_ARGS="%s"\n' "$flags" | put /var/lib/kubelet/kubeadm-flags.env

for service in containerd kubelet; do
	unit=/etc/systemd/system/$service.service
	put $unit </run/pando/$service.service
	chmod 644 $unit
	# A drop-in that sets the command, as that of kubeadm's package does, is hidden by one of the same name.
	for dropin in $(systemctl show -p DropInPaths --value $service); do
		grep -sq '^ExecStart=' "$dropin" || continue
		save "$dropin"
		mask=$unit.d/${dropin##*/}
		echo "$mask" >>/var/lib/pando/masks
		echo '# Written by Pando, in place of a drop-in that set the command.' | put "$mask"
		chmod 644 "$mask"
	done
done
keep
find /var/lib/pando -type f -exec sync -d -- {} +
mv /var/lib/pando/mark.next /var/lib/pando/mark.json
sync -d /var/lib/pando
