# Follows observe.sh: prints what the optional parts of the network need and leave.
! has ip || ip -o -6 addr show scope global 2>/dev/null | each address6
module() { [ -d "/sys/module/$1" ] || modprobe -n "$1" 2>/dev/null; }
module vxlan || say no-vxlan
module nft_queue || zcat /proc/config.gz 2>/dev/null | grep -qx CONFIG_NFT_QUEUE=y || say no-queue
if [ -e /proc/net/netfilter/nfnetlink_queue ]; then
	each bound-queue </proc/net/netfilter/nfnetlink_queue
	! has nft || nft list chain inet kube-network-policies postrouting 2>/dev/null | grep -w queue | each policy-rule
fi
for path in /etc/pando/approvals /etc/pando/approver.sh /etc/systemd/system/pando-approver.service; do
	[ ! -f $path ] || sha256sum $path | each approver-file
done
if [ -f /etc/pando/approvals ]; then
	blob approvals /etc/pando/approvals
	! systemctl is-active -q pando-approver || ! systemctl is-enabled -q pando-approver || say approver-running
fi
