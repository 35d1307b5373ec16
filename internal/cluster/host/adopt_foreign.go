package host

import (
	"context"
	"fmt"
	"net"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
	"github.com/pando-k8s/pando/internal/cluster/versions"
)

var foreignScript = script("inspect", "observe-endpoint")

// Foreign is what adoption reads of a host, whichever tool set it up.
// Where Kubespray names its own folder of keys, it has kubeadm's.
type Foreign struct {
	// Kubespray says that the kubelet runs with Kubespray's files.
	Kubespray bool
	// KubeletConfig is the file that the kubelet reads. KubeletArguments leave out those of Pando's unit.
	KubeletConfig    []byte
	KubeletArguments []string
	Manifests        map[cluster.Component][]byte
	// KubeadmDefaults are the default configurations, as the host's kubeadm prints them.
	KubeadmDefaults []byte
	// LocalhostProxy says that it runs Kubespray's proxy to the API servers.
	LocalhostProxy bool
	// LoadBalancer is the host:port of the one that a control plane of Kubespray's was given, if any.
	LoadBalancer string
	// Etcd is nil unless etcd runs as a service.
	Etcd *kubeadm.EtcdService
	// ContainerdDropIn has the settings that Pando's configuration of containerd lacks, if a drop-in can hold them.
	ContainerdDropIn string
}

// ReadForeign reads a host without a spec, and changes nothing.
func ReadForeign(ctx context.Context, conn *ssh.Host) (*Foreign, error) {
	command := ssh.Script(foreignScript)
	command.Secret = true
	output, err := conn.Run(ctx, command)
	if err != nil {
		return nil, fmt.Errorf("inspect it: %w", err)
	}
	r := parseReport(string(output))
	f := &Foreign{
		Kubespray: r.has("kubespray"), KubeletConfig: r.config("kubelet-config"), KubeletArguments: kubeletArguments(r),
		Manifests: map[cluster.Component][]byte{}, KubeadmDefaults: r.blob("defaults"),
		LocalhostProxy: r.has("kubespray-proxy"), LoadBalancer: r.loadBalancer(), Etcd: r.etcdService(),
	}
	for _, c := range cluster.StaticPods() {
		if key := "live-" + string(c); r.has(key) {
			f.Manifests[c] = r.config(key)
		}
	}
	if f.ContainerdDropIn, err = r.containerdDropIn(); err != nil {
		return nil, fmt.Errorf("read what `containerd config dump` prints: %w", err)
	}
	return f, nil
}

// config returns a file of an inspection, with kubeadm's path to the keys in place of Kubespray's.
func (r report) config(key string) []byte {
	if r.has("kubespray") {
		return kubeadm.WithKubeadmPaths(r.blob(key))
	}
	return r.blob(key)
}

// loadBalancer returns Kubespray's endpoint, unless that is only the control plane's own address.
func (r report) loadBalancer() string {
	endpoint := r.field("kubespray-controlPlaneEndpoint", 0)
	if name, _, _ := net.SplitHostPort(endpoint); name == r.field("kubespray-advertiseAddress", 0) {
		return ""
	}
	return endpoint
}

func (r report) etcdService() *kubeadm.EtcdService {
	if !r.has("etcd-service") {
		return nil
	}
	version := versions.Number(strings.Join(r["etcd-service-version"], ""))
	return kubeadm.ParseEtcdService(r.blob("etcd-service"), version)
}
