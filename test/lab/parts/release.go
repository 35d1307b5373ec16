package parts

import (
	"fmt"
	"strings"
)

// The Kubernetes versions that the lab has bundles for.
const (
	V133 = "v1.33.4"
	V134 = "v1.34.3"
	V135 = "v1.35.12"
	V136 = "v1.36.8"
	V137 = "v1.37.3"

	// Newest is the version that the lab uses unless it is given another.
	Newest = V137
)

// release says what goes into the bundle of a Kubernetes version.
type release struct {
	version string
	// module is the folder under tools/ that builds Kubernetes. Without one, Kubernetes comes from conda-forge and
	// the container runtime from Debian 12, so that the bundle is quick to make and stands for an older cluster.
	module     string
	etcdModule string
	// The images' tags. Those of CoreDNS and pause are the ones that this version's kubeadm asks for.
	etcd, coreDNS, pause string
}

func releases() []release {
	return []release{
		{V133, "", "lab-etcd35", "3.5.21-0", "v1.12.0", "3.10"},
		{V134, "", "lab-etcd36", "3.6.5-0", "v1.12.1", "3.10.1"},
		{V135, "lab-kubernetes135", "lab-etcd36-late", "3.6.18-0", "v1.13.1", "3.10.1"},
		{V136, "lab-kubernetes136", "lab-etcd36-late", "3.6.18-0", "v1.14.2", "3.10.2"},
		{V137, "lab-kubernetes137", "lab-etcd37", "3.7.5-0", "v1.14.6", "3.10.2"},
	}
}

// Versions lists the lab's Kubernetes versions, one for each minor, oldest first.
func Versions() []string {
	var versions []string
	for _, r := range releases() {
		versions = append(versions, r.version)
	}
	return versions
}

// Resolve returns the lab's version for a minor such as v1.36, or for that version itself.
func Resolve(version string) (string, error) {
	r, err := releaseOf(version)
	return r.version, err
}

func releaseOf(version string) (release, error) {
	for _, r := range releases() {
		if version == r.version || version == r.minor() {
			return r, nil
		}
	}
	return release{}, fmt.Errorf("the lab has no Kubernetes %s: use one of %s", version, strings.Join(Versions(), ", "))
}

func (r release) minor() string { return r.version[:strings.LastIndex(r.version, ".")] }

// PauseImage names the image for test pods in a version's bundle. It also holds /bin/busybox.
func PauseImage(version string) string {
	r, _ := releaseOf(version)
	return "registry.k8s.io/pause:" + r.pause
}

// EtcdTag returns the tag of the etcd image in a version's bundle.
func EtcdTag(version string) string {
	r, _ := releaseOf(version)
	return r.etcd
}
