package versions

import (
	"fmt"
	"slices"
	"strings"
)

// Removals are the settings that a release no longer accepts.
type Removals struct {
	// Flags lists the removed flags by program. A trailing * matches any suffix.
	Flags map[string][]string
	// Gates are the feature gates of the control plane, the kubelet and kube-proxy.
	Gates Gates
	// KubeadmGates are those of kubeadm's own that are gone. It accepts any value for one that is locked.
	KubeadmGates []string
}

// Gates lists feature gates that are gone, and those that accept only one value.
type Gates struct{ Removed, LockedOn, LockedOff []string }

// RejectsFlag says why a program of the release does not start with a flag, or returns "".
func (r Release) RejectsFlag(program, flag string) string {
	for _, earlier := range r.history() {
		if matches(earlier.Removals.Flags[program], flag) {
			return fmt.Sprintf("%s lost the flag --%s in %s", program, flag, earlier)
		}
	}
	return ""
}

// RejectsGate says why the release's programs do not start with a feature gate set to that value, or returns "".
func (r Release) RejectsGate(gate string, on bool) string {
	for _, earlier := range r.history() {
		switch gates := earlier.Removals.Gates; {
		case slices.Contains(gates.Removed, gate):
			return fmt.Sprintf("the feature gate %s was removed in %s", gate, earlier)
		case !on && slices.Contains(gates.LockedOn, gate), on && slices.Contains(gates.LockedOff, gate):
			return fmt.Sprintf("the feature gate %s is locked to %t since %s", gate, !on, earlier)
		}
	}
	return ""
}

// RejectsKubeadmGate is RejectsGate for kubeadm's own feature gates.
func (r Release) RejectsKubeadmGate(gate string) string {
	for _, earlier := range r.history() {
		if slices.Contains(earlier.Removals.KubeadmGates, gate) {
			return fmt.Sprintf("the feature gate %s was removed in %s", gate, earlier)
		}
	}
	return ""
}

// history returns the release and those before it, newest first.
func (r Release) history() []Release {
	history := slices.DeleteFunc(Releases(), func(other Release) bool { return other.Minor > r.Minor })
	slices.Reverse(history)
	return history
}

func matches(patterns []string, flag string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		prefix, open := strings.CutSuffix(pattern, "*")
		return flag == pattern || open && strings.HasPrefix(flag, prefix)
	})
}
