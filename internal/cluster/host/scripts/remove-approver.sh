# Stops the approver of the kubelets' serving certificates, if there is one, and removes its files.
if [ -e /etc/systemd/system/pando-approver.service ]; then
	systemctl disable -q --no-reload pando-approver
	! systemctl is-active -q pando-approver || systemctl stop pando-approver
	rm /etc/systemd/system/pando-approver.service
	systemctl daemon-reload
fi
rm -f /etc/pando/approver.sh /etc/pando/approvals
