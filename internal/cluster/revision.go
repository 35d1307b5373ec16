package cluster

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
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

	// KubeadmConfig is the configuration in the cluster that joins and kubelet updates read. Nothing runs it.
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
	// VersionKey is for the Kubernetes version that the component came with.
	VersionKey = "version"
	// TagKey is for the tag of etcd's image, in place of the version, where the spec pins it.
	TagKey = "imageTag"
	// ProxyModeKey is for kube-proxy's mode.
	ProxyModeKey = "mode"
	// UnfinishedKey is recorded while a change to a component in the cluster is in progress.
	UnfinishedKey = "unfinished"
)

// Revisions has all that each component depends on. A component that the cluster lacks is left out.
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

// with returns r with the entries of others in place of its own.
func (r Revisions) with(others Revisions) Revisions {
	merged := Revisions{}
	maps.Copy(merged, r)
	maps.Copy(merged, others)
	return merged
}

// differs reports whether a component of r differs from that in current.
func (r Revisions) differs(current Revisions, c Component) bool {
	want, exists := r[c]
	return exists && !maps.Equal(want, current[c])
}

// diff describes, a line for each setting, what changes for a component.
func diff(c Component, old, wanted Settings) []string {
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
	for _, key := range wanted.changedFrom(old) {
		switch key {
		case UnfinishedKey:
		case PreviousEndpointKey:
			lines = append(lines, fmt.Sprintf("%s: leaves the endpoint %s", c, old[key]))
		default:
			name := key
			if key == VersionKey && (c == Etcd || c == CoreDNS) {
				name = "for Kubernetes" // they have versions of their own
			}
			lines = append(lines, fmt.Sprintf("%s: %s: %s -> %s", c, name, show(old, key), show(wanted, key)))
		}
	}
	return lines
}

// Settings has values by the name of their field: each as text, or as a digest.
// A field at its default is left out, so that fields added later do not count as changed.
type Settings map[string]string

const digestPrefix = "sha256:"

// Digest replaces a long or secret value in Settings. It panics if the value cannot be encoded as JSON.
func Digest(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return fmt.Sprintf("%s%x", digestPrefix, sha256.Sum256(data))
}

func isDigest(value string) bool {
	return strings.HasPrefix(value, digestPrefix) && len(value) == len(digestPrefix)+2*sha256.Size
}

// changedFrom lists the fields that differ, sorted.
func (s Settings) changedFrom(old Settings) []string {
	var fields []string
	for field, value := range s {
		if was, set := old[field]; !set || was != value {
			fields = append(fields, field)
		}
	}
	for field := range old {
		if _, kept := s[field]; !kept {
			fields = append(fields, field)
		}
	}
	slices.Sort(fields)
	return fields
}
