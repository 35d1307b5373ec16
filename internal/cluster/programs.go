package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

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

// Versions has the release numbers, such as 2.3.8, of HostPrograms. One that is empty is unknown.
type Versions map[Component]string

// NewVersions returns the release numbers of the four programs, from text that may also be a tag.
func NewVersions(containerd, runc, cniPlugins, haproxy string) Versions {
	return Versions{
		Containerd: versions.Number(containerd), Runc: versions.Number(runc),
		CNIPlugins: versions.Number(cniPlugins), HAProxy: versions.Number(haproxy),
	}
}

// wantedVersions returns what the host's programs should be. A pin always wins. Otherwise a program only
// moves forward, and only to what the user's bundle or an upgrade brings: a newer Pando alone changes nothing.
func wantedVersions(s *snapshot, h *hostView) Versions {
	if h.Update.Versions != nil {
		return h.Update.Versions // an update that has begun is finished first
	}
	wanted := maps.Clone(h.Installed)
	for c, installed := range h.Installed {
		offered := offeredVersion(s, h, c)
		if versions.Older(installed, offered) || installed == "" && h.upgrading() {
			wanted[c] = offered
		}
		wanted[c] = cmp.Or(s.spec.Pins[c], wanted[c])
	}
	return wanted
}

// offeredVersion returns the version of a program that is available to the host, or "" if there is none to use.
func offeredVersion(s *snapshot, h *hostView, c Component) string {
	needsDrain := func() bool {
		return c == Containerd && versions.Minor(h.Bundled[c]) != versions.Minor(h.Installed[c])
	}
	switch {
	case !h.upgrading() && len(s.updateBlockers) > 0:
		return "" // the update would be blocked, and would in turn block repairs
	case !h.upgrading() && s.op.Unattended && needsDrain():
		return ""
	case !h.upgrading() || h.Bundled[c] != "":
		return h.Bundled[c]
	case h.Staged == s.spec.Version:
		return h.StagedVersions[c]
	case h.Bundled == nil:
		return s.spec.DefaultVersions[c]
	}
	return ""
}

// outdatedPrograms lists the host's programs that have to change, or whose change is in progress.
func outdatedPrograms(s *snapshot, h *hostView) []Component {
	if !h.wanted() || !h.joined() {
		return nil
	}
	wanted := wantedVersions(s, h)
	return slices.DeleteFunc(HostPrograms(), func(c Component) bool {
		return wanted[c] == h.Installed[c] && !slices.Contains(h.Update.Components, c)
	})
}

// stagingReason says what the host must be sent before it can be updated, or returns "".
func stagingReason(s *snapshot, h *hostView) string {
	if h.Staged != s.spec.Version {
		return "it lacks the programs and images of " + s.spec.Version
	}
	wanted := wantedVersions(s, h)
	if h.Update.Versions != nil || !h.upgrading() && maps.Equal(wanted, h.Installed) {
		return ""
	}
	var lacks []string
	for _, c := range HostPrograms() {
		if wanted[c] != h.StagedVersions[c] {
			lacks = append(lacks, fmt.Sprint(c, " ", wanted[c]))
		}
	}
	if len(lacks) == 0 {
		return ""
	}
	return "it lacks " + shorten.List(lacks)
}

// addProgramChanges adds the changes of the host's programs to a step that updates its node.
func addProgramChanges(s *snapshot, h *hostView, step *Step) {
	step.Versions = wantedVersions(s, h)
	for _, c := range outdatedPrograms(s, h) {
		step.Components = append(step.Components, c)
		if service := map[Component]string{Containerd: "containerd", HAProxy: "pando-proxy"}[c]; service != "" {
			step.Restarts = append(step.Restarts, service)
		}
		from, to := h.Installed[c], step.Versions[c]
		if from == to {
			continue
		}
		change := fmt.Sprintf("%s: %s: %s -> %s", c, VersionKey, cmp.Or(from, "(unknown)"), to)
		step.Changes = append(step.Changes, change)
		switch {
		case slices.Contains(step.Components, Kubelet): // which gives the reason
		case s.spec.Pins[c] != "":
			step.Reason = "spec.components pins another version"
		default:
			step.Reason = "the bundle has a newer version"
		}
	}
	// An upgrade may also bring another build of the same version, or name another pause image.
	if h.upgrading() && !slices.Contains(step.Components, Containerd) {
		step.Restarts = append(step.Restarts, "containerd (if it or its configuration is new)")
		if h.Bundled != nil && h.Bundled[Containerd] == "" && s.spec.Pins[Containerd] == "" {
			step.Restarts = append(step.Restarts,
				"all its pods (if the bundle's containerd is of a later minor version)")
		}
	}
}
