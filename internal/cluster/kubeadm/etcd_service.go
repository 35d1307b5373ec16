package kubeadm

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/versions"
)

// EtcdService is an etcd that takes its settings from the environment, as Kubespray's service does.
type EtcdService struct {
	// Version is as in 3.5.26, and empty if it is unknown.
	Version          string
	DataDir, PeerURL string
	// Flags are those that kubeadm's static pod needs as extra arguments to behave the same.
	Flags map[string]string

	all map[string]string
}

// kubeadmEtcdFlags are those that say where a member and its keys are, which kubeadm works out on each host.
var kubeadmEtcdFlags = []string{
	"name", "data-dir", "advertise-client-urls", "listen-client-urls", "listen-peer-urls",
	"initial-advertise-peer-urls", "initial-cluster", "initial-cluster-state", "initial-cluster-token",
	"trusted-ca-file", "cert-file", "key-file", "peer-trusted-ca-file", "peer-cert-file", "peer-key-file",
}

// impliedEtcdFlags have these values in kubeadm's static pod, by its choice or by etcd's.
var impliedEtcdFlags = map[string]string{
	"client-cert-auth": "true", "peer-client-cert-auth": "true", "snapshot-count": "10000",
	"experimental-initial-corrupt-check": "true", "experimental-watch-progress-notify-interval": "5s",
	"watch-progress-notify-interval": "5s", "proxy": "off", "metrics": "basic", "log-level": "info",
	"max-snapshots": "5", "max-wals": "5", "quota-backend-bytes": "2147483648", "max-request-bytes": "1572864",
	"heartbeat-interval": "100", "election-timeout": "1000",
}

// ParseEtcdService reads the service's EnvironmentFile.
func ParseEtcdService(environment []byte, version string) *EtcdService {
	s := &EtcdService{Version: version, Flags: map[string]string{}, all: map[string]string{}}
	for line := range strings.Lines(string(environment)) {
		variable, value, _ := strings.Cut(line, "=")
		if name, ok := strings.CutPrefix(strings.TrimSpace(variable), "ETCD_"); ok {
			s.all[strings.ToLower(strings.ReplaceAll(name, "_", "-"))] = strings.Trim(strings.TrimSpace(value), `"'`)
		}
	}
	for name, value := range s.all {
		if value != "" && !slices.Contains(kubeadmEtcdFlags, name) &&
			!strings.EqualFold(value, impliedEtcdFlags[name]) {
			s.Flags[name] = value
		}
	}
	s.DataDir, s.PeerURL = s.all["data-dir"], s.all["initial-advertise-peer-urls"]
	return s
}

// InspectEtcdService compares the service on the host at ip with the static pod that is to run on its data.
func (c *Config) InspectEtcdService(declared cluster.Settings, s *EtcdService, ip netip.Addr) Existing {
	existing := Existing{Settings: maps.Clone(declared)}
	maps.DeleteFunc(existing.Settings, func(key, _ string) bool { return strings.HasPrefix(key, "--") })
	for name, value := range s.all {
		if _, named := declared["--"+name]; named || s.Flags[name] != "" {
			existing.Settings["--"+name] = digestIfSecret("--"+name, value)
		}
	}
	switch pin := versions.Number(declared[cluster.TagKey]); {
	case s.Version == "":
		existing.block("Pando adopts an etcd that runs as a program on the host, or as a static pod",
			"the version of its etcd.service is unknown")
	case versions.Minor(pin) != versions.Minor(s.Version) || versions.Older(pin, s.Version):
		existing.block("set spec.etcd.version to "+s.Version+"-0, or to a later patch, and upgrade afterwards",
			"its etcd.service runs etcd %s", s.Version)
	case pin != s.Version:
		existing.Settings[cluster.TagKey] = s.Version
	}
	if s.DataDir != c.EtcdDir {
		existing.block("set spec.kubeadm.clusterConfiguration.etcd.local.dataDir to that",
			"its etcd.service keeps its data in %s", s.DataDir)
	}
	if s.PeerURL != "https://"+netip.AddrPortFrom(ip, cluster.EtcdPeerPort).String() {
		existing.block("Pando needs each member on port 2380 of its host's internalAddress",
			"its etcd.service is known to its peers as %s", s.PeerURL)
	}
	// Kubespray's etcd_metrics_port gives each member its own address, and all static pods get the same flags.
	for listener := range strings.SplitSeq(declared["--listen-metrics-urls"], ",") {
		_, hostPort, _ := strings.Cut(listener, "://")
		at, err := netip.ParseAddrPort(hostPort)
		if err == nil && at.Addr() != ip && !at.Addr().IsLoopback() && !at.Addr().IsUnspecified() {
			existing.block("give etcd's flag listen-metrics-urls one URL with 0.0.0.0 or 127.0.0.1",
				"its member of etcd cannot listen on %s", at)
		}
	}
	return existing
}
