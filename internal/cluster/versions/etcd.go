package versions

import (
	"fmt"
	"slices"
	"strconv"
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

// EtcdV2Flag switches on etcd's v2 API. With it, even a request for /health goes into the log as a v2 request, and
// stays in the part that a start replays until the member next takes a snapshot.
const EtcdV2Flag = "enable-v2"

// EtcdV2Crash says why a member that ran with that value of EtcdV2Flag cannot go to tag, and what to do. If it can,
// both are empty.
func EtcdV2Crash(value, tag string) (reason, remedy string) {
	minor := EtcdRemoved(tag, EtcdV2Flag)
	if on, _ := strconv.ParseBool(value); !on || minor == "" {
		return "", ""
	}
	return "etcd lost the flag --" + EtcdV2Flag + " in " + minor + ", and crashes on the v2 requests left in its log",
		"first apply the versions of Kubernetes and etcd that now run, without " + EtcdV2Flag +
			", and with snapshot-count 100 in etcd's extraArgs"
}
