# Issues the API server's certificate again, in the folder of the argument. The server picks it up without a restart.
pki=/etc/kubernetes/pki new=$1
trap 'rm -rf "$new" /run/pando/certificates.yaml' EXIT
rm -rf "$new"
mkdir -m 700 "$new"
cp -p $pki/ca.crt $pki/ca.key "$new"
kubeadm init phase certs apiserver --config /run/pando/certificates.yaml
sync -d "$new"/apiserver.*
mv "$new/apiserver.key" "$new/apiserver.crt" $pki
sync -d $pki
