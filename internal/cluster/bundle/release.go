package bundle

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster/versions"
)

// Components are the versions of all but Kubernetes itself.
type Components versions.Components

func (c *Components) fields() map[string]*string {
	return map[string]*string{
		"containerd": &c.Containerd, "runc": &c.Runc, "cni-plugins": &c.CNIPlugins, "crictl": &c.Crictl,
		"etcd": &c.Etcd, "coredns": &c.CoreDNS, "pause": &c.Pause, "haproxy": &c.HAProxy,
	}
}

// Set sets the version of the component of that name.
func (c *Components) Set(name, version string) error {
	field, ok := c.fields()[name]
	if !ok {
		known := slices.Sorted(maps.Keys(c.fields()))
		return fmt.Errorf("unknown component %q; there are %s", name, strings.Join(known, ", "))
	}
	*field = version
	return nil
}

// componentsFor fills the gaps in chosen with the versions that go with a Kubernetes release.
func componentsFor(kubernetes string, chosen Components) (Components, error) {
	release, ok := versions.Lookup(kubernetes)
	if !ok {
		return chosen, fmt.Errorf("this Pando knows the downloads for Kubernetes %s, not for %s",
			versions.Supported(), kubernetes)
	}
	c := Components(release.Components)
	for name, version := range chosen.fields() {
		if *version != "" {
			*c.fields()[name] = *version
		}
	}
	return c, nil
}

// image names the image in a required role.
func (c Components) image(role Role, kubernetes string) string {
	tag := kubernetes
	if !role.versioned() {
		tag = *c.fields()[string(role)]
	}
	return role.repository() + ":" + tag
}

// artifact is an official download, and the list that has its checksum.
type artifact struct{ url, checksums string }

func (c Components) artifacts(kubernetes, arch string) []artifact {
	var list []artifact
	for _, program := range []string{"kubeadm", "kubelet", "kubectl"} {
		url := fmt.Sprintf("https://dl.k8s.io/release/%s/bin/linux/%s/%s", kubernetes, arch, program)
		list = append(list, artifact{url, url + ".sha256"})
	}
	release := func(project, version, file string) string {
		return strings.NewReplacer("{V}", strings.TrimPrefix(version, "v"), "{A}", arch).
			Replace("https://github.com/" + project + "/releases/download/v{V}/" + file)
	}
	containerd := release("containerd/containerd", c.Containerd, "containerd-static-{V}-linux-{A}.tar.gz")
	plugins := release("containernetworking/plugins", c.CNIPlugins, "cni-plugins-linux-{A}-v{V}.tgz")
	crictl := release("kubernetes-sigs/cri-tools", c.Crictl, "crictl-v{V}-linux-{A}.tar.gz")
	runcSums := release("opencontainers/runc", c.Runc, "runc.sha256sum")
	return append(list,
		artifact{containerd, containerd + ".sha256sum"},
		artifact{release("opencontainers/runc", c.Runc, "runc.{A}"), runcSums},
		artifact{plugins, plugins + ".sha256"},
		artifact{crictl, crictl + ".sha256"},
	)
}
