# Written by Pando. Prepares the kernel for containers. A feature that is built in has no module to load.
modprobe -q -a overlay br_netfilter 2>/dev/null
for setting in net/ipv4/ip_forward net/bridge/bridge-nf-call-iptables; do
	[ ! -w /proc/sys/$setting ] || echo 1 >/proc/sys/$setting
done
