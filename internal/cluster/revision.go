package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"
)

// Component is a part of a cluster that restarts as one when its version or its settings change.
type Component string

// The components of a host, and then those that live in the cluster.
const (
	Etcd              Component = "etcd"
	APIServer         Component = "kube-apiserver"
	ControllerManager Component = "kube-controller-manager"
	Scheduler         Component = "kube-scheduler"
	Kubelet           Component = "kubelet"

	// KubeadmConfig is the configuration in the cluster that joins and kubelet updates go by. Nothing runs it.
	KubeadmConfig Component = "kubeadm-config"
	KubeProxy     Component = "kube-proxy"
	CoreDNS       Component = "coredns"
)

// StaticPods lists the components of a control plane, in the order in which they start.
func StaticPods() []Component { return []Component{Etcd, APIServer, ControllerManager, Scheduler} }

// IsStaticPod reports whether the component is one of StaticPods.
func (c Component) IsStaticPod() bool { return slices.Contains(StaticPods(), c) }

// Keys of a component's Settings.
const (
	// VersionKey holds the Kubernetes version that the component came with.
	VersionKey = "version"
	// TagKey holds the tag of etcd's image, in place of the version, where the spec pins it.
	TagKey = "imageTag"
	// ProxyModeKey holds kube-proxy's mode.
	ProxyModeKey = "mode"
	// UnfinishedKey is recorded while a change to a component in the cluster is under way.
	UnfinishedKey = "unfinished"
)

// Revisions holds all that each component depends on. A component that the cluster lacks is left out.
type Revisions map[Component]Settings

// Of returns the revisions of some components.
func (r Revisions) Of(components ...Component) Revisions {
	subset := Revisions{}
	for _, c := range components {
		if settings, ok := r[c]; ok {
			subset[c] = settings
		}
	}
	return subset
}

// with returns r with others laid over it.
func (r Revisions) with(others Revisions) Revisions {
	merged := Revisions{}
	maps.Copy(merged, r)
	maps.Copy(merged, others)
	return merged
}

// differs reports whether a component of r is otherwise in have.
func (r Revisions) differs(have Revisions, c Component) bool {
	want, exists := r[c]
	return exists && !maps.Equal(want, have[c])
}

// UpdateInProgress is an update of a host that has begun, and has been neither kept nor rolled back.
type UpdateInProgress struct {
	Format     int         `json:"format"`
	Version    string      `json:"version"`
	Components []Component `json:"components"`
	// Paths are the programs and files that it replaces.
	Paths []string `json:"paths,omitempty"`
	// Versions and RestartsPods are those of the step, if it updates a node. Earlier releases wrote neither.
	Versions     Versions `json:"versions,omitempty"`
	RestartsPods bool     `json:"restartsPods,omitempty"`
}

// diff describes, a line for each setting, what changes for a component.
func diff(c Component, was, now Settings) []string {
	show := func(settings Settings, key string) string {
		value, set := settings[key]
		if !set {
			return "(unset)"
		}
		if isDigest(value) {
			return "(hidden, " + value[len(digestPrefix):][:6] + ")"
		}
		return cmp.Or(value, `""`)
	}
	var lines []string
	for _, key := range now.changedFrom(was) {
		if key != UnfinishedKey {
			lines = append(lines, fmt.Sprintf("%s: %s: %s -> %s", c, key, show(was, key), show(now, key)))
		}
	}
	return lines
}

// versionPath refuses a version that the nodes cannot go to in one upgrade, and names the way there.
func (s *snapshot) versionPath() []Problem {
	var oldest, newest *version.Version
	for _, m := range s.machines {
		if !m.joined() {
			continue
		}
		for _, text := range []string{m.Revisions[Kubelet][VersionKey], m.Revisions[APIServer][VersionKey], m.Update.Version} {
			if v, err := version.ParseSemantic(text); err == nil {
				if oldest == nil || v.LessThan(oldest) {
					oldest = v
				}
				if newest == nil || v.GreaterThan(newest) {
					newest = v
				}
			}
		}
	}
	switch target := version.MustParseSemantic(s.spec.Version); {
	case oldest == nil:
	case target.LessThan(newest):
		return []Problem{{
			Reason: fmt.Sprintf("spec.version is %s, and the cluster has come to v%s: Kubernetes cannot be downgraded", s.spec.Version, newest),
			Remedy: fmt.Sprintf("set it to v%s; to go back, restore a backup from before the upgrade", newest),
		}}
	case target.Minor() > oldest.Minor()+1:
		return []Problem{{
			Reason: fmt.Sprintf("spec.version is %s, and the cluster has nodes at v%s: an upgrade cannot skip a minor version", s.spec.Version, oldest),
			Remedy: fmt.Sprintf("apply a release of v1.%d first, and then each later minor version in turn", oldest.Minor()+1),
		}}
	}
	return nil
}

// outdated lists those of the host's components that are not as declared.
func (s *snapshot) outdated(m *machine, components ...Component) []Component {
	if !m.wanted() || !m.joined() {
		return nil
	}
	return slices.DeleteFunc(components, func(c Component) bool {
		return c != Kubelet && !m.Record.ControlPlane ||
			!s.spec.Revisions.differs(m.Revisions, c) && !slices.Contains(m.Drifted, c) && !slices.Contains(m.Update.Components, c)
	})
}
