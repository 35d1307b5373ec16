package cluster

// EtcdService is an etcd that Kubespray installed as a systemd service. ConvertEtcd replaces it with a static pod.
type EtcdService struct {
	// Version is as in 3.5.26, and empty if it is unknown.
	Version string
	// Settings describe it as the revision of a static pod would.
	Settings Settings
	// Blockers say why it cannot be replaced. They name no host.
	Blockers []Problem
	// Replaced says that the static pod has taken its place, but has not been seen to work yet.
	Replaced bool
}
