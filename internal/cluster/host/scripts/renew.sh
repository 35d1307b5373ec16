# Renews a control plane's certificates under their present CAs and names, and restarts what has loaded the old ones.
# Arguments: the node's name, and the components to restart.
node=$1
shift
trap 'rm -f /run/pando/certificates.yaml' EXIT
# After a rotation, the API server's certificate is followed by one that links the new CA to the old. Pods that have not
# restarted since still need it.
serving=/etc/kubernetes/pki/apiserver.crt
link_to_old_ca() { [ ! -f $serving ] || sed '1,/END CERTIFICATE/d' $serving; }
link=$(link_to_old_ca)
kubeadm certs renew all --config /run/pando/certificates.yaml
[ -z "$link" ] || [ -n "$(link_to_old_ca)" ] || printf '%s\n' "$link" >>$serving
find /etc/kubernetes -type f -exec sync -d -- {} +

# Deleting a static pod's mirror restarts nothing, so the containers are stopped; the kubelet starts them again.
containers=$(for component; do
	ctr -n k8s.io containers ls -q "labels.\"io.kubernetes.pod.name\"==\"$component-$node\",labels.\"io.kubernetes.container.name\"==\"$component\""
done)
running() { [ -n "$containers" ] && ctr -n k8s.io tasks ls | grep -F "$containers" | grep -q RUNNING; }
signal() { for container in $containers; do ctr -n k8s.io tasks kill -s "$1" "$container" 2>/dev/null || true; done; }
# An API server stops listening at once, but would wait a minute for its watches to end.
signal TERM
for _ in 1 2 3; do if running; then sleep 1; fi; done
signal KILL
while running; do sleep 0.2; done

# A new kubelet forgets how long it meant to back off from containers that kept failing.
case " $* " in *" kubelet "*) systemctl restart kubelet ;; esac
