# Removes the files in the arguments, and brings containerd up with its present configuration.
rm -f -- "$@"
if grep -sqx kernel /var/lib/pando/restart; then configure_kernel; fi
discard_empty_chains
systemctl daemon-reload
systemctl enable -q --no-reload containerd
if grep -sqx containerd /var/lib/pando/restart; then systemctl restart containerd; else systemctl start containerd; fi
