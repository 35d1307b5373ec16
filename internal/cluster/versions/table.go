package versions

// The newest builds of what runs on every host. Clusters of every minor version get them.
const (
	containerd = "2.3.8"
	runc       = "1.5.4"
	cniPlugins = "1.10.0"
	haproxy    = "3.2.27-alpine"
)

// SafePortmap is the first release of the CNI plugins whose hostPorts are safe on a host without iptables.
const SafePortmap = "1.9.0"

// Known bugs of early patch releases.
const (
	nftCrash    = "kube-proxy's nftables mode fails on a host whose firewall has a set made by nft 1.1.3 or later"
	hostnameBug = "up to v1.34.1, a node whose name is not its hostname cannot be updated"
)

// releases has a row for each minor version of Kubernetes, oldest first. To add one, add its row and run
// `make generate`. Its etcd must be one from which the next row's can be reached: see etcdReleases.
var releases = []Release{
	{
		Minor: 33, Latest: "v1.33.13", EndOfLife: "2026-06-28",
		LowestSafe: "v1.33.11", KnownBugs: nftCrash,
		Components:       Components{Crictl: "1.33.0", Etcd: "3.5.34-0", CoreDNS: "v1.12.0", Pause: "3.10"},
		OldestContainerd: "1.6",
		OldestEtcd:       "3.4", NewestEtcd: "3.6", CgroupV1: true, Removals: removals133,
	},
	{
		Minor: 34, Latest: "v1.34.11", EndOfLife: "2026-10-27",
		LowestSafe: "v1.34.7", KnownBugs: nftCrash + ", and " + hostnameBug,
		Components:       Components{Crictl: "1.34.0", Etcd: "3.6.16-0", CoreDNS: "v1.12.1", Pause: "3.10.1"},
		OldestContainerd: "1.6",
		OldestEtcd:       "3.4", NewestEtcd: "3.7", CgroupV1: true, Removals: removals134,
	},
	{
		Minor: 35, Latest: "v1.35.12", EndOfLife: "2027-02-28",
		LowestSafe: "v1.35.4", KnownBugs: nftCrash,
		Components:       Components{Crictl: "1.35.0", Etcd: "3.6.16-0", CoreDNS: "v1.13.1", Pause: "3.10.1"},
		OldestContainerd: "1.7",
		OldestEtcd:       "3.5", NewestEtcd: "3.7", Removals: removals135,
	},
	{
		Minor: 36, Latest: "v1.36.8", EndOfLife: "2027-06-28", LowestSafe: "v1.36.0",
		Components:       Components{Crictl: "1.36.0", Etcd: "3.6.16-0", CoreDNS: "v1.14.2", Pause: "3.10.2"},
		OldestContainerd: "2.2",
		OldestEtcd:       "3.6", NewestEtcd: "3.7", Removals: removals136,
	},
	{
		Minor: 37, Latest: "v1.37.3", EndOfLife: "2027-10-28", LowestSafe: "v1.37.0",
		Components:       Components{Crictl: "1.37.0", Etcd: "3.7.3-0", CoreDNS: "v1.14.6", Pause: "3.10.2"},
		OldestContainerd: "2.3",
		OldestEtcd:       "3.6", NewestEtcd: "3.7", Removals: removals137,
	},
}

// etcdReleases has a row for each minor version of etcd that a cluster can be upgraded to.
// The floors are those of etcd's upgrade guides.
var etcdReleases = []EtcdRelease{
	// kubeadm itself goes from 3.5.21 to 3.6, which harms only a cluster whose two records of its members differ.
	{Minor: "3.6", Floor: "3.5.20", Advised: "3.5.32", RemovedFlags: etcdRemovals36},
	{Minor: "3.7", Floor: "3.6.11", Advised: "3.6.11", RemovedFlags: etcdRemovals37},
}
