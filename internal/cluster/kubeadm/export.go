package kubeadm

// The parts of kubeadm's API that package export reads from a running cluster.
type (
	ClusterConfiguration = clusterConfiguration
	LocalEtcd            = localEtcd
	Arg                  = arg
	Volume               = volume
)

// What kubeadm or Pando fills in where a ClusterConfiguration says nothing.
const (
	DefaultImageRepository = officialRegistry
	DefaultEtcdDir         = defaultEtcdDir
)
