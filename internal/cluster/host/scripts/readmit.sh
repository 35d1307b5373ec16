# Makes the kubelet use the certificate that has just been written. It soon trades that for one of its own.
cd /var/lib/kubelet/pki
ln -sf "$PWD/kubelet-client-pando.pem" .kubelet-client-next.pem
mv .kubelet-client-next.pem kubelet-client-current.pem
sync -d .
systemctl restart kubelet
