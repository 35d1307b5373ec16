//go:build linux

package lab

import (
	"fmt"
	"strings"
)

// KubeadmSettings is what a Cluster on namespace hosts needs under spec, indented to go there. The hosts
// share one kernel, whose conntrack settings and cgroup version are not theirs to change, and one disk, which may
// look full.
const KubeadmSettings = `  kubeadm:
    kubeletConfiguration:
      evictionHard: {nodefs.available: 0%, nodefs.inodesFree: 0%, imagefs.available: 0%, imagefs.inodesFree: 0%}
      imageGCHighThresholdPercent: 100
      failCgroupV1: false
    kubeProxyConfiguration:
      conntrack: {maxPerCore: 0, tcpEstablishedTimeout: 0s, tcpCloseWaitTimeout: 0s}
`

// Spec returns a Cluster named lab on the first hosts: the control planes, then the workers.
func (l *Lab) Spec(version string, controlPlanes, workers int) string {
	var spec strings.Builder
	fmt.Fprintf(&spec, "apiVersion: pando.dev/v1alpha1\nkind: Cluster\nmetadata: {name: lab}\nspec:\n  version: %s\n"+
		"  ssh: {user: root}\n  hosts:\n", version)
	for i := range controlPlanes + workers {
		roles := "control-plane"
		if i >= controlPlanes {
			roles = "worker"
		} else if workers == 0 {
			roles += ", worker"
		}
		h := l.Host(i + 1)
		fmt.Fprintf(&spec, "  - {name: %s, address: %s, roles: [%s]}\n", h.Name, h.Address, roles)
	}
	if l.Kind == Namespaces {
		spec.WriteString(KubeadmSettings)
	}
	return spec.String()
}
