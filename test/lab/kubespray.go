//go:build linux

package lab

import (
	"context"
	_ "embed"
	"os/exec"

	"github.com/pando-k8s/pando/internal/text/shell"
	"github.com/pando-k8s/pando/test/lab/parts"
)

var (
	//go:embed kubespray/hosts.sh
	kubesprayHostsScript string
	//go:embed kubespray/cluster.sh
	kubesprayClusterScript string
)

// LikeKubespray returns a command that builds a cluster on the first hosts, and lays them out as Kubespray does by
// default: etcd as a service with its own CA, nginx on the workers, and its own kubelet files and CoreDNS.
// It differs in having the DaemonSet pod-network, with the bridge plugin, for Calico; iptables for ipvs; and no
// NodeLocal DNS. Its containerd is 2.3, whatever the version. It needs openssl.
func (l *Lab) LikeKubespray(ctx context.Context, version string, controlPlanes, workers int) (*exec.Cmd, error) {
	etcd, err := parts.Etcd(ctx, version)
	if err != nil {
		return nil, err
	}
	nginx, err := parts.NginxArchive(ctx)
	if err != nil {
		return nil, err
	}
	containerd, err := parts.Containerd(ctx)
	if err != nil {
		return nil, err
	}
	settings := "etcd_program=" + shell.Quote(etcd) + " containerd_folder=" + shell.Quote(containerd) +
		" nginx_archive=" + shell.Quote(nginx) + " nginx_image=" + shell.Quote(parts.NginxImage) + "\n"
	return l.plain(ctx, settings+kubesprayHostsScript+kubesprayClusterScript, version, controlPlanes, workers)
}
