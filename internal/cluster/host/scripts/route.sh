# Sets the host's routes, and then its CNI configuration, which is what makes its Node Ready.
# Arguments: the host's address, the CNI configuration, and the bytes that an overlay adds to a packet.
# The new table is in /run/pando/routes.
umask 022
mkdir -p /etc/cni/net.d
cp /run/pando/routes /etc/pando/routes.new
sync -d /etc/pando/routes.new
mv /etc/pando/routes.new /etc/pando/routes
if ! sh /etc/pando/network.sh; then
	rm /etc/pando/routes
	exit 1
fi
enable_service pando-network
systemctl start pando-network

device=$(ip -o -4 addr show to "$1/32" | { read -r _ name _ && echo "$name"; })
mtu=$(($(cat "/sys/class/net/$device/mtu") - $3))
config=$(printf '%s\n' "$2" | sed "s/\"mtu\":0/\"mtu\":$mtu/")
cd /etc/cni/net.d
if [ "$config" != "$(cat 10-pando.conflist 2>/dev/null)" ]; then
	# containerd notices a rename within the folder, but not a file moved into it.
	printf '%s\n' "$config" >10-pando.new
	sync -d 10-pando.new
	mv 10-pando.new 10-pando.conflist
fi
