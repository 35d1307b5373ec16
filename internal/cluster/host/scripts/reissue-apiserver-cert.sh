# Issues the API server's certificate again, in the folder of the argument. The server picks it up without a restart.
pki=/etc/kubernetes/pki new=$1
trap 'rm -rf "$new" /run/pando/certificates.yaml' EXIT
rm -rf "$new"
mkdir -m 700 "$new"
cp -p $pki/ca.crt $pki/ca.key "$new"
kubeadm init phase certs apiserver --config /run/pando/certificates.yaml
# After a rotation, a second certificate links the new CA to the old, for pods that have not restarted since.
[ ! -f $pki/apiserver.crt ] || sed '1,/END CERTIFICATE/d' $pki/apiserver.crt >>"$new/apiserver.crt"
sync -d "$new"/apiserver.*
mv "$new/apiserver.key" "$new/apiserver.crt" $pki
sync -d $pki
