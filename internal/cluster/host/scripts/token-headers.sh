# Prints "token POD-UID HEADER" for each token in a pod's projected volumes, and "pod NAMESPACE_NAME_UID" for each pod.
# A token's header names its key, and is no secret.
cd /var/lib/kubelet/pods
grep -rsHo '^eyJ[A-Za-z0-9_-]*\.' -- */volumes/kubernetes.io~projected/*/..data/ | sed 's|^\([^/]*\)/.*:|token \1 |'
for pod in /var/log/pods/*; do echo "pod ${pod##*/}"; done
