package host

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
	"github.com/pando-k8s/pando/internal/cluster/versions"
)

const (
	binDir = "/usr/local/bin/"
	cniDir = "/opt/cni/bin/"
	// haproxyDir holds a copy of each HAProxy image in use.
	// Hosts that earlier releases set up have it in oldHAProxyRoot.
	haproxyDir     = "/opt/pando/haproxy"
	oldHAProxyRoot = stateDir + "/haproxy"
)

// mainPrograms are the programs that report the version of a component.
var mainPrograms = map[cluster.Component]string{
	cluster.Containerd: binDir + "containerd", cluster.Runc: binDir + "runc", cluster.CNIPlugins: cniDir + "bridge",
}

// componentOf returns the one of cluster.HostPrograms that a program is part of, or "" for those of Kubernetes.
func componentOf(program string) cluster.Component {
	switch name := path.Base(program); {
	case strings.HasPrefix(program, cniDir):
		return cluster.CNIPlugins
	case name == "runc":
		return cluster.Runc
	case name == "ctr" || strings.HasPrefix(name, "containerd"):
		return cluster.Containerd
	}
	return ""
}

// partOfRuntime reports whether containerd needs the program in order to start and import images.
func partOfRuntime(program string) bool {
	return componentOf(program) == cluster.Containerd || componentOf(program) == cluster.Runc
}

// with returns a copy of r that has a component as other has it.
func (r installRecord) with(c cluster.Component, other installRecord) installRecord {
	r.Programs, r.Versions = copyMap(r.Programs), copyMap(r.Versions)
	maps.DeleteFunc(r.Programs, func(program, _ string) bool { return componentOf(program) == c })
	for program, digest := range other.Programs {
		if componentOf(program) == c {
			r.Programs[program] = digest
		}
	}
	r.Versions[c] = other.Versions[c]
	switch c {
	case cluster.Containerd:
		r.ContainerdMajor = other.ContainerdMajor
	case cluster.HAProxy:
		r.HAProxyRoot = other.HAProxyRoot
	}
	return r
}

// copyMap is maps.Clone, but never nil.
func copyMap[M ~map[K]V, K comparable, V any](m M) M {
	clone := make(M, len(m))
	maps.Copy(clone, m)
	return clone
}

// managedVersions returns the versions of the components that Pando has installed, and so may update.
func (rs *ResolvedSpec) managedVersions(r installRecord) cluster.Versions {
	if r.Format == 0 {
		return nil
	}
	managed := cluster.Versions{}
	for _, c := range cluster.HostPrograms() {
		if _, installed := r.Programs[mainPrograms[c]]; installed || c == cluster.HAProxy && rs.Spec.LocalProxy {
			managed[c] = r.Versions[c]
		}
	}
	return managed
}

// readVersions says which versions the host runs, and which it has been sent for the declared release.
func (rs *ResolvedSpec) readVersions(o *Observation) {
	if o.installed.Versions == nil { // adopted, or set up by an earlier release: observe.sh has asked the programs
		o.installed.Versions = cluster.Versions{}
		for _, line := range o.report["version"] {
			o.installed.Versions[cluster.Component(word(line, 0))] = versions.Number(line)
		}
	}
	next := o.installed
	if o.staged.Kubernetes == rs.Spec.Version {
		next = o.staged
	}
	o.State.Installed = rs.managedVersions(o.installed)
	if next.Kubernetes != rs.Spec.Version {
		return
	}
	o.State.UnpinnedEtcd, o.State.StagedVersions = next.Tags.Etcd, copyMap(o.State.Installed)
	for c := range o.State.Installed {
		o.State.StagedVersions[c] = next.Versions[c]
	}
}

// AddBundleVersions adds to an observation what the user's bundle has for the host.
func (n *Node) AddBundleVersions(o *Observation, b *bundle.Bundle) {
	platform, err := b.Platform(o.State.Facts.Arch)
	if err != nil {
		return // reported if the host needs the bundle
	}
	s := n.artifactsFor(n.Host, platform)
	if o.State.Bundled = o.installed.offers(s.versions, n.Spec.Version); o.State.UnpinnedEtcd == "" {
		o.State.UnpinnedEtcd = s.tags.Etcd
	}
}

// offers returns the versions of a bundle that may update the host. The builds that a node had when it was adopted
// have no digest. They stay until an upgrade or a pin, since a newer containerd would restart its pods.
func (r installRecord) offers(bundled cluster.Versions, kubernetes string) cluster.Versions {
	offered := copyMap(bundled)
	for c, program := range mainPrograms {
		if digest, installed := r.Programs[program]; installed && digest == "" && r.Kubernetes == kubernetes {
			delete(offered, c)
		}
	}
	return offered
}

// CheckBundle refuses a bundle that lacks what a step needs for the host.
func (n *Node) CheckBundle(step cluster.Step, seen *Observation, b *bundle.Bundle) error {
	platform, err := b.Platform(seen.State.Facts.Arch)
	if err != nil {
		return err
	}
	const remedy = "build one for this Cluster with `pando bundle build -f`"
	s := n.artifactsFor(n.Host, platform)
	if image := n.missingEtcdImage(n.Host, seen); image != "" && !s.hasImage(image) {
		return fmt.Errorf("bundle %s lacks %s, which the spec pins; %s", b.Path, image, remedy)
	}
	if n.Spec.LocalProxy && s.haproxy.Name == "" {
		return fmt.Errorf("bundle %s has no HAProxy, which a Cluster without a controlPlaneEndpoint needs; %s",
			b.Path, remedy)
	}
	if err := n.checkNetworkImages(seen, s); err != nil {
		return fmt.Errorf("bundle %s %w; %s", b.Path, err, remedy)
	}
	if step.Action == cluster.Configure {
		return n.checkRepair(seen.State, s, b.Path)
	}
	for _, c := range cluster.HostPrograms() {
		pin, have := n.Spec.Pins[c], s.versions[c]
		updates := step.Action == cluster.StageArtifacts && step.Versions[c] != seen.State.Installed[c]
		needed := step.Action == cluster.Install || updates
		if pin == "" || pin == have || !needed || c == cluster.HAProxy && !n.Spec.LocalProxy {
			continue
		}
		if have == "" {
			have = "of an unknown version"
		}
		return fmt.Errorf("bundle %s has %s %s, and spec.components pins %s; %s", b.Path, c, have, pin, remedy)
	}
	return nil
}

// checkRepair refuses to replace what a node has lost with a version that only an update may bring.
func (n *Node) checkRepair(state cluster.HostState, s artifacts, path string) error {
	for _, lost := range state.MissingArtifacts {
		if lost == kubeadm.EtcdImage(state.EtcdTag) && !s.hasImage(lost) {
			return fmt.Errorf(
				"it has lost %s, which bundle %s does not hold; set spec.etcd.version to %s, and use a bundle with it",
				lost, path, state.EtcdTag)
		}
		c := componentOf(lost)
		if lost == haproxyArtifact {
			c = cluster.HAProxy
		} else if !strings.HasPrefix(lost, "/") || lost == binDir+"ctr" {
			continue
		}
		had, offered := state.Installed[c], s.versions[c]
		pinned := offered == n.Spec.Pins[c] && c != cluster.Containerd
		if had == "" || offered == "" || pinned || strings.HasPrefix(had+".", offered+".") {
			continue
		}
		if versions.Older(offered, had) || c == cluster.Containerd && versions.Minor(offered) != versions.Minor(had) {
			return fmt.Errorf("it has lost part of %s %s, and bundle %s has %s; "+
				"pin %[2]s under spec.components for the repair, and use a bundle with it", c, had, path, offered)
		}
	}
	return nil
}

func (s artifacts) hasImage(name string) bool {
	return slices.ContainsFunc(s.images, func(i bundle.Image) bool { return i.Name == name })
}

// askVersion runs a program, and returns the version that it reports, if any.
func (n *Node) askVersion(ctx context.Context, program string) (string, error) {
	output, err := n.Conn.Run(ctx, ssh.Script(`"$1" --version 2>&1 </dev/null`, program))
	if err != nil {
		return "", fmt.Errorf("the bundle's %s does not run on the host: %w", path.Base(program), err)
	}
	first, _, _ := strings.Cut(string(output), "\n")
	return versions.Number(first), nil
}
