# Makes the kubelet use the certificate that has just been written. It soon rotates that to one of its own.
cd /var/lib/kubelet/pki
ln -sf "$PWD/kubelet-client-pando.pem" .kubelet-client-next.pem
mv .kubelet-client-next.pem kubelet-client-current.pem
sync -d .
systemctl restart kubelet
