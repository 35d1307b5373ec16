package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster/versions"
	"github.com/pando-k8s/pando/internal/text/shorten"
)

// The programs on a host that are released apart from Kubernetes, and can be updated alone.
const (
	Containerd Component = "containerd"
	Runc       Component = "runc"
	CNIPlugins Component = "cni-plugins"
	HAProxy    Component = "haproxy"
)

// HostPrograms lists those components.
func HostPrograms() []Component { return []Component{Containerd, Runc, CNIPlugins, HAProxy} }

// Versions holds release numbers, such as 2.3.8, of HostPrograms. One that is empty is unknown.
type Versions map[Component]string

// NewVersions returns the release numbers of the four programs, from text that may also be a tag.
func NewVersions(containerd, runc, cniPlugins, haproxy string) Versions {
	return Versions{
		Containerd: versions.Number(containerd), Runc: versions.Number(runc),
		CNIPlugins: versions.Number(cniPlugins), HAProxy: versions.Number(haproxy),
	}
}

// upgrading reports whether the host's kubelet has yet to reach the declared version.
func (m *machine) upgrading() bool { return m.Revisions[Kubelet][VersionKey] != m.version }

// wantedVersions returns what the host's programs should be. A pin always wins. Otherwise a program only
// moves forward, and only to what the user's bundle or an upgrade brings: a newer Pando alone changes nothing.
func (s *snapshot) wantedVersions(m *machine) Versions {
	if m.Update.Versions != nil {
		return m.Update.Versions // an update that has begun is seen through first
	}
	wanted := maps.Clone(m.Installed)
	for c, installed := range m.Installed {
		offered := s.offeredVersion(m, c)
		if versions.Older(installed, offered) || installed == "" && m.upgrading() {
			wanted[c] = offered
		}
		wanted[c] = cmp.Or(s.spec.Pins[c], wanted[c])
	}
	return wanted
}

func (s *snapshot) offeredVersion(m *machine, c Component) string {
	switch {
	case !m.upgrading() && s.incomplete:
		return "" // a newer bundle must not stand in the way of a repair, which a host that is down would make it
	case !m.upgrading() && s.op.Unattended && c == Containerd && versions.Minor(m.Bundled[c]) != versions.Minor(m.Installed[c]):
		return "" // it would take a drain
	case !m.upgrading() || m.Bundled[c] != "":
		return m.Bundled[c]
	case m.Staged == m.version:
		return m.StagedVersions[c]
	case m.Bundled == nil:
		return s.spec.DefaultVersions[c]
	}
	return ""
}

// outdatedPrograms lists the host's programs that have to change, or whose change has not been seen through.
func (s *snapshot) outdatedPrograms(m *machine) []Component {
	if !m.wanted() || !m.joined() {
		return nil
	}
	wanted := s.wantedVersions(m)
	return slices.DeleteFunc(HostPrograms(), func(c Component) bool {
		return wanted[c] == m.Installed[c] && !slices.Contains(m.Update.Components, c)
	})
}

// stagingReason says what the host must be sent before it can be updated, or returns "".
func (s *snapshot) stagingReason(m *machine) string {
	if m.Staged != m.version {
		return "it lacks the programs and images of " + m.version
	}
	wanted := s.wantedVersions(m)
	if m.Update.Versions != nil || !m.upgrading() && maps.Equal(wanted, m.Installed) {
		return ""
	}
	var lacks []string
	for _, c := range HostPrograms() {
		if wanted[c] != m.StagedVersions[c] {
			lacks = append(lacks, fmt.Sprint(c, " ", wanted[c]))
		}
	}
	if len(lacks) == 0 {
		return ""
	}
	return "it lacks " + shorten.List(lacks)
}

// addPrograms adds the changes of the host's programs to a step that updates its node.
func (s *snapshot) addPrograms(m *machine, step *Step) {
	step.Versions = s.wantedVersions(m)
	for _, c := range s.outdatedPrograms(m) {
		step.Components = append(step.Components, c)
		if service := map[Component]string{Containerd: "containerd", HAProxy: "pando-proxy"}[c]; service != "" {
			step.Restarts = append(step.Restarts, service)
		}
		from, to := m.Installed[c], step.Versions[c]
		if from == to {
			continue
		}
		step.Changes = append(step.Changes, fmt.Sprintf("%s: %s: %s -> %s", c, VersionKey, cmp.Or(from, "(unknown)"), to))
		switch {
		case slices.Contains(step.Components, Kubelet): // which gives the reason
		case s.spec.Pins[c] != "":
			step.Reason = "spec.components pins another version"
		default:
			step.Reason = "the bundle has a newer version"
		}
	}
	// An upgrade may also bring another build of the same version, or name another pause image.
	if m.upgrading() && !slices.Contains(step.Components, Containerd) {
		step.Restarts = append(step.Restarts, "containerd, if it or its configuration is new")
		if m.Bundled != nil && m.Bundled[Containerd] == "" && s.spec.Pins[Containerd] == "" {
			step.Restarts = append(step.Restarts, "all its pods, if the bundle's containerd is of a later minor version")
		}
	}
}

// programNotes warns of programs that are unsafe or out of date, and of pins that Pando cannot honour.
func (s *snapshot) programNotes() []Problem {
	var notes groupedProblems
	for _, m := range s.machines {
		if !m.wanted() || !m.joined() {
			continue
		}
		wanted := s.wantedVersions(m)
		for _, c := range []Component{Containerd, Runc} {
			if shipped := s.spec.DefaultVersions[c]; s.spec.Pins[c] == "" && versions.Older(wanted[c], shipped) {
				notes.add(m.Name, fmt.Sprintf("%s %s is older than the %s that this Pando ships", c, wanted[c], shipped),
					fmt.Sprintf("to update it, set spec.components.%s or apply a newer bundle", c))
			}
		}
		for _, c := range HostPrograms() {
			if s.spec.Pins[c] == "" && versions.Older(m.Bundled[c], wanted[c]) && !strings.HasPrefix(wanted[c], m.Bundled[c]+".") {
				notes.add(m.Name, fmt.Sprintf("it keeps %s %s, which is newer than the bundle's %s", c, wanted[c], m.Bundled[c]),
					"to go back, pin that version under spec.components")
			}
		}
		plugins, managed := wanted[CNIPlugins]
		if m.Facts.NoIptables && versions.Older(plugins, versions.SafePortmap) {
			notes.add(m.Name, "without iptables, CNI plugins "+plugins+" fail a pod with a hostPort, "+
				"or send it all traffic to that port that passes through the node",
				"set spec.components.cniPlugins to "+s.spec.DefaultVersions[CNIPlugins]+", and then recreate such pods")
		}
		if !managed && m.Installed != nil && s.spec.Pins[CNIPlugins] != "" {
			notes.add(m.Name, "spec.components.cniPlugins has no effect, since Pando did not install the plugins there", "")
		}
	}
	return notes.list()
}
