package cluster

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/pando-k8s/pando/internal/cluster/versions"
)

// checkRelease lists what the declared release would not start with, so that it is known before any restart.
func checkRelease(s *snapshot) []Problem {
	release, _ := versions.Lookup(s.spec.Version)
	_, newProxyMode := proxyModeChange(s)
	var problems groupedProblems
	for _, h := range s.hosts {
		kubeletRestarts := len(h.outdated(Kubelet)) > 0
		if h.Facts.CgroupV1 && !s.spec.AllowCgroupV1 && (kubeletRestarts || h.wanted() && h.fresh()) {
			problems.add(h.Name, "it uses cgroup v1, on which the kubelet of "+release.String()+" does not start",
				"reboot it with systemd.unified_cgroup_hierarchy=1, "+
					"or set spec.kubeadm.kubeletConfiguration.failCgroupV1 to false")
		}
		for _, flag := range h.KubeletFlags {
			if reason := release.RejectsFlag(string(Kubelet), flag); reason != "" && kubeletRestarts {
				problems.add(h.Name, reason, "remove it from /var/lib/kubelet/kubeadm-flags.env there")
			}
		}
		if h.joined() && newProxyMode && lacksNftables(s, h) {
			problems.add(h.Name, nftablesTooOld(h), "keep the present spec.network.proxyMode")
		}
	}
	return slices.Concat(s.spec.Rejected, problems.list())
}

func proxyModeChange(s *snapshot) (current string, changes bool) {
	current = s.state.Revisions[KubeProxy][ProxyModeKey]
	return current, current != "" && s.spec.ProxyMode != "" && current != s.spec.ProxyMode
}

// checkProxyModeChange refuses a change after which the old mode's rules would stay:
// kube-proxy removes them only on the way to or from nftables.
func checkProxyModeChange(s *snapshot) []Problem {
	current, changes := proxyModeChange(s)
	if !changes || current == "nftables" || s.spec.ProxyMode == "nftables" {
		return nil
	}
	return []Problem{{
		Reason: fmt.Sprintf("kube-proxy would leave its %s rules behind on the way to %s", current, s.spec.ProxyMode),
		Remedy: "apply spec.network.proxyMode nftables first",
	}}
}

func checkEtcdUpgrade(s *snapshot) []Problem {
	for _, h := range s.hosts {
		if err := versions.CheckEtcdPath(h.EtcdTag, h.nextEtcdTag()); err != nil {
			return []Problem{{Reason: err.Error()}}
		}
		reason, remedy := versions.EtcdV2Crash(h.Revisions[Etcd]["--"+versions.EtcdV2Flag], h.nextEtcdTag())
		if reason != "" {
			return []Problem{h.problem(reason, remedy+", with spec.etcd.version "+h.EtcdTag+
				"; take both settings out for the upgrade")}
		}
	}
	return nil
}

// checkKubernetesUpgrade refuses a downgrade, and an upgrade that skips a minor version.
func checkKubernetesUpgrade(s *snapshot) []Problem {
	var oldest, newest *version.Version
	for _, h := range s.hosts {
		if !h.joined() {
			continue
		}
		inUse := []string{h.Revisions[Kubelet][VersionKey], h.Revisions[APIServer][VersionKey], h.Update.Version}
		for _, text := range inUse {
			v, err := version.ParseSemantic(text)
			if err == nil && (oldest == nil || v.LessThan(oldest)) {
				oldest = v
			}
			if err == nil && (newest == nil || v.GreaterThan(newest)) {
				newest = v
			}
		}
	}
	declared := "spec.version is " + s.spec.Version
	switch target := version.MustParseSemantic(s.spec.Version); {
	case oldest == nil:
	case target.LessThan(newest):
		return []Problem{{
			Reason: fmt.Sprintf("%s, and the cluster is already at v%s: Kubernetes cannot be downgraded",
				declared, newest),
			Remedy: fmt.Sprintf("set it to v%s; to go back, restore a backup from before the upgrade", newest),
		}}
	case target.Minor() > oldest.Minor()+1:
		return []Problem{{
			Reason: fmt.Sprintf("%s, and the cluster has nodes at v%s: an upgrade cannot skip a minor version",
				declared, oldest),
			Remedy: fmt.Sprintf("apply a release of v1.%d first, and then each later minor version in turn",
				oldest.Minor()+1),
		}}
	}
	return nil
}
