# Puts the files of a step of a rotation in place, and restarts the kubelet with the static pods that read them.
# Arguments: the node; those static pods; the name of the controller manager's signing certificate, or "" to leave it;
# and the paths to change. The Nth is replaced with /run/pando/keys/N, or removed if that is empty.
node=$1 components=$2 signer=$3
shift 3
trap 'rm -rf /run/pando/keys; systemctl start kubelet' EXIT

# All that is slow happens before anything stops. The kubelet's certificates are behind links, which must stay links.
n=0
for path; do
	n=$((n + 1))
	[ -s /run/pando/keys/$n ] || continue
	target=$(readlink -f "$path")
	next=$(beside "$target" rotated)
	install -m 600 /dev/null "$next"
	if [ -e "$target" ]; then
		chown --reference="$target" "$next"
		chmod --reference="$target" "$next"
	fi
	cat /run/pando/keys/$n >"$next"
	sync -d "$next"
done

systemctl stop kubelet
# The API server goes first, so that it never serves without etcd.
case " $components " in *" kube-apiserver "*) end_container "$node" kube-apiserver ;; esac
for component in $components; do end_container "$node" "$component"; done

n=0
for path; do
	n=$((n + 1))
	if [ -s /run/pando/keys/$n ]; then
		target=$(readlink -f "$path")
		mv "$(beside "$target" rotated)" "$target"
	else
		rm -f "$path"
	fi
done
if [ -n "$signer" ]; then
	# The copy that last worked changes too, or this would count as drift.
	for manifest in $good/kube-controller-manager "$(live kube-controller-manager)"; do
		text=$(sed "s|^\( *- --cluster-signing-cert-file=.*/\)[^/]*\$|\1$signer|" "$manifest")
		printf '%s\n' "$text" | put "$manifest"
	done
fi
for dir in /etc/kubernetes/ /etc/kubernetes/manifests/ /etc/kubernetes/pki/ /etc/kubernetes/pki/etcd/ /var/lib/kubelet/pki/ $good; do
	[ ! -d $dir ] || sync -d $dir
done
systemctl reset-failed kubelet 2>/dev/null || true
