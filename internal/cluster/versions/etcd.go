package versions

import (
	"fmt"
	"slices"
)

// EtcdRelease is one minor version of etcd.
type EtcdRelease struct {
	Minor string
	// Floor is the oldest version that can be upgraded to this one. Below Advised, that carries a risk.
	Floor, Advised string
	// RemovedFlags are those that the minor version before accepts. A trailing * matches any suffix.
	RemovedFlags []string
}

// EtcdReleases returns the minor versions that etcd can be upgraded to, oldest first.
func EtcdReleases() []EtcdRelease { return slices.Clone(etcdReleases) }

// EtcdUpgrade returns the release that a change of etcd's image tag leads to, if that is a later minor version.
func EtcdUpgrade(from, to string) (EtcdRelease, bool) {
	i := slices.IndexFunc(etcdReleases, func(r EtcdRelease) bool { return r.Minor == Minor(to) })
	if i < 0 || !Older(Minor(from), Minor(to)) {
		return EtcdRelease{}, false
	}
	return etcdReleases[i], true
}

// ShippedEtcd returns the tag that Pando ships of the minor version of etcd that tag belongs to, or "".
func ShippedEtcd(tag string) string {
	for _, r := range slices.Backward(releases) {
		if Minor(r.Components.Etcd) == Minor(tag) {
			return r.Components.Etcd
		}
	}
	return ""
}

// CheckEtcdPath says why etcd cannot go from one image tag to another, if it cannot and both are versions.
func CheckEtcdPath(from, to string) error {
	target, upgrade := EtcdUpgrade(from, to)
	switch {
	case Older(Minor(to), Minor(from)):
		return fmt.Errorf("etcd cannot go back from %s to %s; set spec.etcd.version to %[1]s", from, to)
	case upgrade && Minor(from) != Minor(target.Floor):
		return fmt.Errorf("etcd cannot skip a minor version from %s to %s; set spec.etcd.version to %s first",
			from, to, ShippedEtcd(target.Floor))
	case upgrade && Older(from, target.Floor):
		return fmt.Errorf("etcd %s is too old to go to %s, which takes %s or later; "+
			"first apply spec.etcd.version %s with the present spec.version", from, to, target.Floor, ShippedEtcd(from))
	}
	return nil
}

// EtcdRemoved returns the minor version, up to that of tag, in which etcd lost a flag, or "".
func EtcdRemoved(tag, flag string) string {
	for _, r := range etcdReleases {
		if Minor(tag) != "" && !Older(Minor(tag), r.Minor) && matches(r.RemovedFlags, flag) {
			return r.Minor
		}
	}
	return ""
}
