// Package versions has all that Pando knows of the releases of Kubernetes and of what runs beside it.
// Validation, bundles, the Cluster CRD's rule and the docs all come from its table.
package versions

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/version"
)

// Release is one minor version of Kubernetes.
type Release struct {
	Minor uint
	// Latest is the newest patch release that the table was checked against.
	Latest string
	// EndOfLife is the last day of upstream's support.
	EndOfLife string
	// LowestSafe is the first patch release without KnownBugs.
	LowestSafe, KnownBugs string
	// Components are what a bundle of this release contains by default.
	Components Components
	// OldestEtcd and NewestEtcd are the minor versions of etcd that accept the flags which this kubeadm gives it.
	OldestEtcd, NewestEtcd string
	// OldestContainerd is the oldest minor version that containerd tests with this release.
	OldestContainerd string
	// CgroupV1 says that the kubelet starts on a cgroup v1 host without failCgroupV1: false.
	CgroupV1 bool
	// Removals are the settings that the release before accepts, and this one rejects.
	Removals Removals
}

// Components are the versions of all but Kubernetes itself. Those of images are their tags.
type Components struct {
	Containerd, Runc, CNIPlugins, Crictl string
	Etcd, CoreDNS, Pause, HAProxy        string
}

// Releases returns the supported releases, oldest first.
func Releases() []Release {
	all := slices.Clone(releases)
	for i := range all {
		c := &all[i].Components
		c.Containerd, c.Runc, c.CNIPlugins, c.HAProxy = containerd, runc, cniPlugins, haproxy
	}
	return all
}

// Oldest returns the oldest supported release.
func Oldest() Release { return Releases()[0] }

// Newest returns the newest supported release.
func Newest() Release { return Releases()[len(releases)-1] }

// Supported names the range of supported releases, as in "v1.33 to v1.37".
func Supported() string { return Oldest().String() + " to " + Newest().String() }

// Lookup returns the release that a version such as v1.37.3 belongs to, if it is supported.
func Lookup(kubernetes string) (Release, bool) {
	if v, err := version.ParseGeneric(kubernetes); err == nil && v.Major() == 1 {
		for _, r := range Releases() {
			if r.Minor == v.Minor() {
				return r, true
			}
		}
	}
	return Release{}, false
}

func (r Release) String() string { return fmt.Sprint("v1.", r.Minor) }

// Ended reports whether upstream had stopped supporting the release at that time.
func (r Release) Ended(now time.Time) bool { return now.UTC().Format(time.DateOnly) > r.EndOfLife }

var numberPattern = regexp.MustCompile(`[0-9]+\.[0-9]+(\.[0-9]+)?`)

// Number returns the first version number in text, such as 1.6.20 for "v1.6.20~ds1", or "" if there is none.
func Number(text string) string { return numberPattern.FindString(text) }

// Minor returns the first two parts of the version number in text, such as 3.6 for "3.6.5-0", or "".
func Minor(text string) string {
	v, err := version.ParseGeneric(Number(text))
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%d.%d", v.Major(), v.Minor())
}

// Older reports whether both texts contain a version number, and a's is lower than b's.
func Older(a, b string) bool {
	first, firstErr := version.ParseGeneric(Number(a))
	second, secondErr := version.ParseGeneric(Number(b))
	return firstErr == nil && secondErr == nil && first.LessThan(second)
}
