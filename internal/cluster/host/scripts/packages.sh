# $rebooted exists once Pando has rebooted the host because it asked. It has the ID of the boot that ended then,
# and what packages printed.
rebooted=/var/lib/pando/.pando-rebooted
packages() { rpm -qa 2>/dev/null | sort | cksum; }

