package host

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
)

// installRecord records what a host was given, so that it can be checked without a bundle.
type installRecord struct {
	Format     int    `json:"format"`
	Kubernetes string `json:"kubernetes"`
	// Programs and Images hold digests, by path and by name.
	Programs        map[string]string `json:"programs"`
	Images          map[string]string `json:"images"`
	ContainerdMajor int               `json:"containerdMajor"`
	PauseImage      string            `json:"pauseImage"`
	Tags            kubeadm.Tags      `json:"tags"`
	// Earlier releases wrote neither of these. An empty HAProxyRoot stands for oldHAProxyRoot.
	Versions    cluster.Versions `json:"versions,omitempty"`
	HAProxyRoot string           `json:"haproxyRoot,omitempty"`
}

// artifacts is the part of a bundle that one host needs.
type artifacts struct {
	programs map[string]bundle.File // by path on the host
	images   []bundle.Image
	pause    string
	haproxy  bundle.Image
	tags     kubeadm.Tags
	versions cluster.Versions
}

func (s artifacts) toRecord(version string) installRecord {
	r := installRecord{
		Format: recordFormat, Kubernetes: version, PauseImage: s.pause, Tags: s.tags,
		Programs: map[string]string{}, Images: map[string]string{}, Versions: copyMap(s.versions),
	}
	if s.haproxy.Name != "" {
		r.HAProxyRoot = fmt.Sprintf("%s/%.12s", haproxyDir, strings.TrimPrefix(s.haproxy.Digest, "sha256:"))
	}
	for path, f := range s.programs {
		r.Programs[path] = f.SHA256
	}
	for _, image := range s.images {
		r.Images[image.Name] = image.Digest
	}
	return r
}

func (rs *ResolvedSpec) artifactsFor(host *cluster.Host, platform *bundle.Platform) artifacts {
	etcd, _ := platform.Image(bundle.Etcd)
	dns, _ := platform.Image(bundle.CoreDNS)
	s := artifacts{programs: map[string]bundle.File{}, tags: kubeadm.Tags{Etcd: etcd.Tag(), CoreDNS: dns.Tag()}}
	for _, f := range platform.Files {
		switch dir, name := path.Split(f.Name); {
		case dir == "cni/":
			s.programs[cniDir+name] = f
		case dir == "bin/" && (name != "kubectl" || host.ControlPlane):
			s.programs[binDir+name] = f
		}
	}
	needed := map[bundle.Role]bool{
		bundle.APIServer:         host.ControlPlane,
		bundle.ControllerManager: host.ControlPlane,
		bundle.Scheduler:         host.ControlPlane,
		bundle.Etcd:              (host.ControlPlane || host.Etcd) && rs.Kubeadm.EtcdTag(s.tags) == etcd.Tag(),
		bundle.KubeProxy:         rs.Spec.ProxyMode != "",
		bundle.CoreDNS:           rs.Kubeadm.DNSAddress.IsValid(),
		bundle.HAProxy:           rs.Spec.LocalProxy,
		bundle.Pause:             true,
		bundle.Addon:             true,
	}
	for _, image := range platform.Images {
		if !needed[image.Role] {
			continue
		}
		s.images = append(s.images, image)
		if image.Role == bundle.Pause {
			s.pause = image.Name
		}
		if image.Role == bundle.HAProxy {
			s.haproxy = image
		}
	}
	v := platform.Versions
	s.versions = cluster.NewVersions(v.Containerd, v.Runc, v.CNIPlugins, s.haproxy.Tag())
	return s
}

// missingArtifacts names the programs and the images that a managed host lacks.
func (rs *ResolvedSpec) missingArtifacts(host *cluster.Host, o *Observation, b *bundle.Bundle) []string {
	current, joined := o.installed, o.State.Record.Phase == cluster.Joined
	switch {
	case current.Kubernetes == rs.Spec.Version:
	case joined && current.Format > 0:
		return nil // staging the declared version brings all that is missing
	default:
		return []string{"Kubernetes " + rs.Spec.Version}
	}
	var needed []string
	for program := range current.Programs {
		if !slices.Contains(o.report["program"], program) {
			needed = append(needed, program)
		}
	}
	if rs.Spec.LocalProxy && !o.hasHAProxy() {
		needed = append(needed, haproxyArtifact)
	}
	if image := rs.missingEtcdImage(host, o); image != "" && o.report.has("images") {
		needed = append(needed, image)
	}
	// While containerd is down its images are unknown, and the stopped service is reported instead.
	images := pinnedImages(o.report["image"])
	missing := func(image string) bool { return o.report.has("images") && images[image] == "" }
	for image := range current.Images {
		if missing(image) {
			needed = append(needed, image)
		}
	}
	for _, image := range rs.Spec.Network.Images {
		if missing(image) {
			needed = append(needed, image)
		}
	}
	if b != nil {
		if platform, err := b.Platform(o.State.Facts.Arch); err == nil {
			needed = append(needed, rs.missingFromBundle(rs.artifactsFor(host, platform), o, missing)...)
		}
	}
	slices.Sort(needed)
	return slices.Compact(needed)
}

const haproxyArtifact = "HAProxy"

func (o *Observation) hasHAProxy() bool {
	return slices.Contains(o.report["haproxy"], cmp.Or(o.installed.HAProxyRoot, oldHAProxyRoot))
}

// missingEtcdImage names etcd's image if the host should get it from a bundle: for a pin, or for a new role.
func (rs *ResolvedSpec) missingEtcdImage(host *cluster.Host, o *Observation) string {
	tag := rs.Kubeadm.PinnedTags().Etcd
	// A worker that is given the etcd role has had no such image.
	gainsMember := host.Etcd && !o.State.Record.HasStaticPods()
	if tags := o.installed.Tags; gainsMember && rs.Kubeadm.EtcdTag(tags) == tags.Etcd {
		tag = tags.Etcd
	}
	image, needed := kubeadm.EtcdImage(tag), host.ControlPlane || host.Etcd
	if tag == "" || !needed || tag == o.State.EtcdTag || pinnedImages(o.report["image"])[image] != "" {
		return ""
	}
	return image
}

// missingFromBundle compares a host with its part of a bundle. A node keeps the builds that it runs until it is
// updated, and takes only the images that addons and a pinned CoreDNS need.
func (rs *ResolvedSpec) missingFromBundle(s artifacts, o *Observation, missing func(image string) bool) []string {
	var needed []string
	joined := o.State.Record.Phase == cluster.Joined
	for _, image := range s.images {
		pinnedDNS := image.Role == bundle.CoreDNS && image.Tag() == rs.Kubeadm.PinnedTags().CoreDNS
		added := image.Role == bundle.Addon || pinnedDNS
		if added && missing(image.Name) || !joined && o.installed.Images[image.Name] != image.Digest {
			needed = append(needed, image.Name)
		}
	}
	for program, f := range s.programs {
		if !joined && o.installed.Programs[program] != f.SHA256 && !o.isForeignProgram(program) {
			needed = append(needed, program)
		}
	}
	return needed
}

// isForeignProgram reports whether the host has a program at path that Pando did not install.
func (o *Observation) isForeignProgram(path string) bool {
	return slices.Contains(o.report["program"], path) && !slices.Contains(o.report["owned-programs"], path)
}
