# Functions for what another tool left on a host.

kept=/var/lib/pando/before-adoption

# save PATH keeps a copy of what is about to be replaced. Repeated, it keeps the first.
save() {
	(umask 077 && mkdir -p $kept)
	# The cp of coreutils 9.1 looks for the parents below the working directory.
	[ ! -e "$1" ] || [ -e "$kept$1" ] || (cd / && cp -a --parents -- "$1" $kept)
}

# remove_at_reset PATH... has those that exist removed when the host leaves the cluster.
remove_at_reset() {
	for left; do
		[ ! -e "$left" ] || grep -sqxF -- "$left" /var/lib/pando/masks || echo "$left" >>/var/lib/pando/masks
	done
}

# issue_etcd_certificates FOLDER gives the host etcd's CA from that folder under kubeadm's names, and the certificates
# that kubeadm makes with it. /run/pando/certificates.yaml names the folder in which they are made.
issue_etcd_certificates() {
	new=/run/pando/etcd-pki pki=/etc/kubernetes/pki
	rm -rf $new
	(umask 077 && mkdir -p $new/etcd)
	install -m 644 "$1/ca.pem" $new/etcd/ca.crt
	install -m 600 "$1/ca-key.pem" $new/etcd/ca.key
	for name in etcd-server etcd-peer etcd-healthcheck-client apiserver-etcd-client; do
		kubeadm init phase certs $name --config /run/pando/certificates.yaml
	done
	mkdir -p $pki/etcd
	# Only a control plane keeps the API server's pair. The pair by which Pando reaches the member comes last.
	names='etcd/ca etcd/server etcd/peer'
	[ ! -f /etc/kubernetes/admin.conf ] || names="$names apiserver-etcd-client"
	for name in $names etcd/healthcheck-client; do
		for part in key crt; do put "$pki/$name.$part" <"$new/$name.$part"; done
		chmod 644 "$pki/$name.crt"
	done
	sync -d $pki $pki/etcd
	rm -rf $new /run/pando/certificates.yaml
}
