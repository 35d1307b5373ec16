package kubeadm

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/distribution/reference"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/yaml"

	"github.com/pando-k8s/pando/internal/cluster"
)

// Existing describes a component that Pando did not set up.
type Existing struct {
	// Settings equal the declared ones if and only if the spec would change nothing.
	Settings cluster.Settings
	// Blockers are the differences that no restart could fix.
	Blockers []cluster.Problem
}

func (e *Existing) block(remedy, format string, args ...any) {
	e.Blockers = append(e.Blockers, cluster.Problem{Reason: fmt.Sprintf(format, args...), Remedy: remedy})
}

// remedyForFlag says what to do about a flag that must keep its value. It is empty for a flag that may change.
func remedyForFlag(name, live string) string {
	const at = "spec.kubeadm.clusterConfiguration."
	switch name {
	case "service-cluster-ip-range":
		return "set spec.network.serviceCIDR to that"
	case "cluster-cidr":
		if live == "" {
			return ""
		}
		return "set spec.network.podCIDR to that"
	case encryptionFlag:
		if live == "" {
			return "set spec.encryptSecrets to false"
		}
		return "put that flag in " + at + "apiServer.extraArgs"
	case nodeMaskFlag, nodeMaskFlag + "-ipv4", nodeMaskFlag + "-ipv6":
		return "give that flag the same value in " + at + "controllerManager.extraArgs"
	case "service-account-issuer":
		return "set " + at + "networking.dnsDomain to match, or put that flag in its apiServer.extraArgs"
	case "etcd-prefix":
		return "give that flag the same value in " + at + "apiServer.extraArgs"
	case "etcd-servers":
		return "set spec.etcd.external if and only if the cluster has one"
	case "advertise-address", "initial-advertise-peer-urls":
		return "make that address the host's internalAddress"
	case "name":
		return "Pando needs each etcd member to have the name of its Node"
	case "secure-port":
		return "Pando needs kubeadm's default ports"
	case "client-ca-file", "service-account-signing-key-file", "trusted-ca-file":
		return "Pando needs the keys in " + PKIDir + ", under kubeadm's names"
	}
	return ""
}

// InspectPod compares a static pod's manifest with the one that kubeadm renders from the spec.
// It goes by the manifest and not by kubeadm's ConfigMap, which does not reflect manual edits.
// The movable flags may differ, though they otherwise must not.
func InspectPod(
	c cluster.Component, declared cluster.Settings, liveManifest, renderedManifest []byte, movable ...string,
) Existing {
	existing := Existing{Settings: maps.Clone(declared)}
	live, rendered := parsePod(liveManifest), parsePod(renderedManifest)
	if live == nil || rendered == nil {
		existing.block("Pando needs it to run as a static pod, as kubeadm sets it up",
			"it has no readable %s/%s.yaml", ManifestsDir, c)
		return existing
	}
	existing.compareFlags(c, &live.Containers[0], &rendered.Containers[0], movable)
	existing.compareImages(c, live.Containers[0].Image, rendered.Containers[0].Image)
	for _, v := range live.Volumes {
		samePath := func(r corev1.Volume) bool { return r.HostPath != nil && r.HostPath.Path == v.HostPath.Path }
		if v.HostPath != nil && !slices.ContainsFunc(rendered.Volumes, samePath) {
			existing.Settings["volume "+v.Name] = v.HostPath.Path
		}
	}
	for _, env := range live.Containers[0].Env {
		same := func(r corev1.EnvVar) bool { return equality.Semantic.DeepEqual(r, env) }
		if !slices.ContainsFunc(rendered.Containers[0].Env, same) {
			existing.Settings["$"+env.Name] = cluster.Digest(env)
		}
	}
	for _, spec := range []*corev1.PodSpec{live, rendered} {
		spec.Containers[0].Command, spec.Containers[0].Args, spec.Containers[0].Image = nil, nil, ""
	}
	if !equality.Semantic.DeepEqual(live, rendered) {
		existing.Settings["manifest"] = "not kubeadm's"
	}
	return existing
}

func parsePod(manifest []byte) *corev1.PodSpec {
	var pod corev1.Pod
	if yaml.Unmarshal(manifest, &pod) != nil || len(pod.Spec.Containers) == 0 {
		return nil
	}
	return &pod.Spec
}

func (e *Existing) compareFlags(c cluster.Component, live, rendered *corev1.Container, movable []string) {
	have, want := flagsOf(live), flagsOf(rendered)
	names := slices.Concat(slices.Collect(maps.Keys(have)), slices.Collect(maps.Keys(want)))
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		// etcd reads the initial-cluster flags only on its first start.
		if have[name] == want[name] || strings.HasPrefix(name, "initial-cluster") {
			continue
		}
		key := "--" + name
		switch remedy := remedyForFlag(name, have[name]); {
		case remedy == "" || slices.Contains(movable, name):
		case have[name] == "":
			e.block(remedy, "%s runs without %s", c, key)
		default:
			e.block(remedy, "%s runs with %s=%s", c, key, have[name])
		}
		if _, inSpec := e.Settings[key]; inSpec && have[name] == "" {
			delete(e.Settings, key)
		} else {
			e.Settings[key] = digestIfSecret(key, cmp.Or(have[name], "(not passed)"))
		}
	}
}

// flagsOf returns a container's flags by name. The values of one that is repeated are joined.
func flagsOf(container *corev1.Container) map[string]string {
	flags, name := map[string]string{}, ""
	for _, word := range slices.Concat(container.Command, container.Args) {
		if !strings.HasPrefix(word, "-") {
			if name != "" {
				flags[name] = word // the value of the flag before it
			}
			continue
		}
		var value string
		var valued bool
		if name, value, valued = strings.Cut(strings.TrimLeft(word, "-"), "="); !valued {
			value = "true"
		}
		flags[name] = strings.TrimSpace(flags[name] + " " + value)
	}
	return flags
}

func (e *Existing) compareImages(c cluster.Component, live, rendered string) {
	liveName, liveTag := splitImage(live)
	renderedName, renderedTag := splitImage(rendered)
	if liveName != renderedName {
		e.Settings["image"] = liveName
	}
	switch {
	case liveTag == renderedTag:
	case c != cluster.Etcd:
		e.block("set spec.version to that, and upgrade afterwards", "its control plane is at %s", liveTag)
	case e.Settings[cluster.TagKey] != "":
		e.Settings[cluster.TagKey] = liveTag
	}
}

// ImageTag returns the tag of the image in a static pod's manifest, or "".
func ImageTag(manifest []byte) string {
	pod := parsePod(manifest)
	if pod == nil {
		return ""
	}
	_, tag := splitImage(pod.Containers[0].Image)
	return tag
}

// splitImage drops any digest. An invalid reference is returned whole, as the name.
func splitImage(image string) (name, tag string) {
	withoutDigest, _, _ := strings.Cut(image, "@")
	parsed, _ := reference.Parse(withoutDigest)
	if tagged, ok := parsed.(reference.NamedTagged); ok {
		return tagged.Name(), tagged.Tag()
	}
	return withoutDigest, ""
}
