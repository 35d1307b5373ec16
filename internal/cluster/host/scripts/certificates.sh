
# Follows observe.sh: prints the certificates as lines of "certificate:FILE TEXT", and none of their keys.
(
	cd /etc/kubernetes 2>/dev/null || exit 0
	grep -sH '' pki/*.crt pki/etcd/*.crt
	grep -sH 'client-certificate-data:' ./*.conf
	exit 0
) | sed 's/^\(\.\/\)\?\([^:]*\):/certificate:\2 /'
kubelet=/var/lib/kubelet/pki/kubelet-client-current.pem
[ ! -f $kubelet ] || sed -n '/BEGIN CERTIFICATE/,/END CERTIFICATE/s/^/certificate:kubelet /p' $kubelet
