# Starts the approver of the kubelets' serving certificates, which looks at the pending requests at once.
if ! command -v kubectl >/dev/null; then
	echo "spec.signKubeletCertificates needs kubectl on control planes, and the bundle had none" >&2
	exit 1
fi
systemctl enable -q --no-reload pando-approver
systemctl daemon-reload
systemctl restart pando-approver
