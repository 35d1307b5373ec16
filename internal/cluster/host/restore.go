package host

import (
	"context"
	"io"
	"net/netip"
	"path"
	"time"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/backup"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
)

// SharedFiles returns a control plane's CAs and keys by their paths.
func (n *Node) SharedFiles(ctx context.Context) (map[string][]byte, error) {
	files, err := n.read(ctx, n.Kubeadm.SharedFiles())
	contents := map[string][]byte{}
	for _, f := range files {
		contents[f.path] = []byte(f.content)
	}
	return contents, err
}

// Restore creates the cluster again on this host, with a backup's keys, and its data in an etcd of one member.
func (n *Node) Restore(ctx context.Context, step cluster.Step, seen *Observation, b *backup.Backup) error {
	intent := step.Record
	intent.Phase = cluster.Initializing
	if err := n.write(ctx, jsonFile(hostRecordFile, intent)); err != nil {
		return err
	}
	dir := step.Record.EtcdDir
	mkdir := ssh.Script(`mkdir -p -- "$1"; chmod 700 -- "$1"; mkdir -m 700 -- "$1/member"`, dir)
	if _, err := n.Conn.Run(ctx, mkdir); err != nil {
		return err
	}
	peerURL := "https://" + netip.AddrPortFrom(step.Record.IP, cluster.EtcdPeerPort).String()
	err := b.MemberFiles(n.Host.Name, peerURL, time.Now(), func(name string, content io.Reader, size int64) error {
		return n.Conn.WriteFile(ctx, path.Join(dir, name), 0o600, content, size)
	})
	if err != nil {
		return err
	}
	initConfig := n.Kubeadm.Init(n.Host, step.Record.IP, step.Record.IPv6, seen.installed.Tags)
	files := []file{{path: kubeadmFile, content: string(initConfig)}}
	for _, path := range n.Kubeadm.SharedFiles() {
		files = append(files, file{path: path, content: string(b.Files[path])})
	}
	// CoreDNS and kube-proxy are in the backup, as their users left them.
	return n.runKubeadm(ctx, step, cluster.Initializing, files, "init",
		"--skip-token-print", "--skip-phases=preflight,addon,show-join-command")
}
