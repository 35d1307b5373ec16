package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/pando-k8s/pando/internal/cluster/versions"
)

// RemovedAPI is a deprecated API that an API server has been asked for since it started.
type RemovedAPI struct {
	// Resource is as in "servicecidrs.v1beta1.networking.k8s.io", and RemovedIn as in "1.37".
	Resource, RemovedIn string
}

// incompatibilities lists what the declared release would not start with, so that it is known before any restart.
func (s *snapshot) incompatibilities() []Problem {
	release, _ := versions.Lookup(s.spec.Version)
	var problems groupedProblems
	for _, m := range s.machines {
		updated := len(s.outdated(m, Kubelet)) > 0
		if m.Facts.CgroupV1 && !s.spec.AllowCgroupV1 && (updated || m.wanted() && m.fresh()) {
			problems.add(m.Name, "it uses cgroup v1, on which the kubelet of "+release.String()+" does not start",
				"reboot it with systemd.unified_cgroup_hierarchy=1, or set spec.kubeadm.kubeletConfiguration.failCgroupV1 to false")
		}
		for _, flag := range m.KubeletFlags {
			if reason := release.RejectsFlag(string(Kubelet), flag); reason != "" && updated {
				problems.add(m.Name, reason, "remove it from /var/lib/kubelet/kubeadm-flags.env there")
			}
		}
		if m.joined() && s.changesProxyMode() && s.lacksNftables(m) {
			problems.add(m.Name, nftablesTooOld(m), "keep the present spec.network.proxyMode")
		}
	}
	if s.restoring() { // the control planes start afresh, from the backup
		return append(slices.Clone(s.spec.Rejected), problems.list()...)
	}
	return slices.Concat(s.spec.Rejected, problems.list(), s.proxyModePath(), s.etcdPath())
}

func (s *snapshot) changesProxyMode() bool {
	running := s.state.Revisions[KubeProxy][ProxyModeKey]
	return running != "" && s.spec.ProxyMode != "" && running != s.spec.ProxyMode
}

// proxyModePath refuses a change after which the old mode's rules would stay: kube-proxy removes them only
// on the way to or from nftables.
func (s *snapshot) proxyModePath() []Problem {
	running := s.state.Revisions[KubeProxy][ProxyModeKey]
	if !s.changesProxyMode() || running == "nftables" || s.spec.ProxyMode == "nftables" {
		return nil
	}
	return []Problem{{
		Reason: fmt.Sprintf("kube-proxy would leave its %s rules behind on the way to %s", running, s.spec.ProxyMode),
		Remedy: "apply spec.network.proxyMode nftables first",
	}}
}

// nextEtcd returns the tag that a control plane's etcd is to have, or "" if it stays as it is.
func (s *snapshot) nextEtcd(m *machine) string {
	if len(s.outdated(m, Etcd)) == 0 {
		return ""
	}
	release, _ := versions.Lookup(s.spec.Version)
	return cmp.Or(s.spec.Revisions[Etcd][TagKey], m.UnpinnedEtcd, release.Components.Etcd)
}

func (s *snapshot) etcdPath() []Problem {
	for _, m := range s.machines {
		if err := versions.CheckEtcdPath(m.EtcdTag, s.nextEtcd(m)); err != nil {
			return []Problem{{Reason: err.Error()}}
		}
	}
	return nil
}

// WarningsAt lists the warnings that follow from the spec alone.
func (s Spec) WarningsAt(now time.Time) []Problem {
	notes := slices.Clone(s.Warnings)
	if release, supported := versions.Lookup(s.Version); supported && release.Ended(now) {
		notes = append(notes, Problem{
			Reason: fmt.Sprintf("Kubernetes %s reached its end of life on %s, and gets no security fixes", release, release.EndOfLife),
			Remedy: "upgrade, one minor version at a time",
		})
	}
	return notes
}

// versionNotes warns of the declared release, and of what an upgrade to it puts at risk.
func (s *snapshot) versionNotes() []Problem {
	release, _ := versions.Lookup(s.spec.Version)
	notes := s.spec.WarningsAt(s.state.Now)
	if i := slices.IndexFunc(s.machines, s.risksEtcd); i >= 0 {
		from, to := s.machines[i].EtcdTag, s.nextEtcd(s.machines[i])
		notes = append(notes, Problem{
			Reason: fmt.Sprintf("etcd goes from %s to %s, which can bring back members that were once removed", from, to),
			Remedy: "if this cluster has ever lost a control plane, first apply spec.etcd.version " + versions.ShippedEtcd(from),
		})
	}
	if s.state.RemovedAPIsError != "" {
		notes = append(notes, Problem{Reason: "it is not known whether clients call APIs that the upgrade removes: " + s.state.RemovedAPIsError})
	}
	for _, api := range s.state.RemovedAPIs {
		if !versions.Older(release.String(), api.RemovedIn) {
			notes = append(notes, Problem{
				Reason: fmt.Sprintf("clients still call %s, which is removed in v%s", api.Resource, api.RemovedIn),
				Remedy: "move them to a newer version of that API first; the audit log marks their requests with k8s.io/deprecated",
			})
		}
	}
	return notes
}

// risksEtcd reports whether the host's etcd is about to be upgraded from a version that etcd's guide advises against.
func (s *snapshot) risksEtcd(m *machine) bool {
	target, upgrade := versions.EtcdUpgrade(m.EtcdTag, s.nextEtcd(m))
	return upgrade && versions.Older(m.EtcdTag, target.Advised) && !versions.Older(m.EtcdTag, target.Floor)
}
