package host

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	certutil "k8s.io/client-go/util/cert"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
)

// Fingerprint identifies a CA by its key, given its certificate in PEM. It is empty for anything else.
// Of a bundle it takes the first, which is the one that signs.
func Fingerprint(ca []byte) string { return cmp.Or(Fingerprints(ca)...) }

// Fingerprints identifies each CA of a bundle.
func Fingerprints(bundle []byte) (fingerprints []string) {
	parsed, _ := certutil.ParseCertsPEM(bundle)
	for _, ca := range parsed {
		fingerprints = append(fingerprints, fmt.Sprintf("sha256:%x", sha256.Sum256(ca.RawSubjectPublicKeyInfo)))
	}
	return fingerprints
}

// certificates lists those that kubeadm made. The ones for an external etcd are the user's, whatever their names.
func (r report) certificates(stackedEtcd bool) []cluster.Certificate {
	files := []string{
		"pki/ca.crt", "pki/front-proxy-ca.crt", "pki/apiserver.crt", "pki/apiserver-kubelet-client.crt",
		"pki/front-proxy-client.crt",
		"admin.conf", "super-admin.conf", "controller-manager.conf", "scheduler.conf", "kubelet",
	}
	if stackedEtcd {
		files = append(files, "pki/etcd/ca.crt", "pki/etcd/server.crt", "pki/etcd/peer.crt",
			"pki/etcd/healthcheck-client.crt", "pki/apiserver-etcd-client.crt")
	}
	var found []cluster.Certificate
	for _, file := range files {
		key := "certificate:" + file
		text := []byte(strings.Join(r[key], "\n"))
		if strings.HasSuffix(file, ".conf") {
			text, _ = base64.StdEncoding.DecodeString(r.field(key, 1))
		}
		parsed := firstCertificate(text)
		if parsed == nil {
			continue
		}
		name := strings.TrimSuffix(strings.TrimPrefix(file, "pki/"), ".crt")
		c := cluster.Certificate{Name: name, Kind: cluster.ComponentCertificate, Expires: parsed.NotAfter}
		if file == "kubelet" {
			c.Kind = cluster.KubeletCertificate
		} else if strings.HasSuffix(file, "ca.crt") {
			c.Kind = cluster.CACertificate
		}
		found = append(found, c)
	}
	return found
}

// RenewCertificates issues a control plane's certificates again, and returns when the step's components have stopped.
func (n *Node) RenewCertificates(ctx context.Context, step cluster.Step, seen *Observation) error {
	config := file{
		path: certificatesFile, content: string(n.Kubeadm.Certificates(n.Host, seen.State.Record.IP, kubeadm.PKIDir)),
	}
	if err := n.write(ctx, config); err != nil {
		return err
	}
	return n.runStep(ctx, step.Action, renewScript, append([]string{n.Host.Name}, step.Restarts...)...)
}

// IssueForKubelet has a control plane sign a kubeconfig for a node. The CA's key stays on the host.
func (n *Node) IssueForKubelet(ctx context.Context, seen *Observation, node string) ([]byte, error) {
	return n.issue(ctx, seen, "system:nodes", "system:node:"+node, cluster.TemporaryKubeletCertificateLife)
}

// InstallKubeletCertificate gives the kubelet a client certificate and its key, in PEM.
func (n *Node) InstallKubeletCertificate(ctx context.Context, certificate, key []byte) error {
	pair := file{path: "/var/lib/kubelet/pki/kubelet-client-pando.pem", content: string(certificate) + string(key)}
	if err := n.write(ctx, pair); err != nil {
		return err
	}
	return n.runStep(ctx, cluster.RenewKubeletCertificate, kubeletCertScript)
}

// ReissueAPIServerCertificate issues the API server's certificate with the names that it should have.
func (n *Node) ReissueAPIServerCertificate(ctx context.Context, seen *Observation) error {
	const dir = kubeadm.PKIDir + "/.pando-new"
	config := file{path: certificatesFile, content: string(n.Kubeadm.Certificates(n.Host, seen.State.IP, dir))}
	if err := n.write(ctx, config); err != nil {
		return err
	}
	return n.runStep(ctx, cluster.ReissueAPIServerCertificate, reissueScript, dir)
}

// IssueKubeconfig has a control plane sign a credential for an administrator. The CA's key stays on the host.
func (n *Node) IssueKubeconfig(
	ctx context.Context, seen *Observation, user string, validity time.Duration,
) ([]byte, error) {
	return n.issue(ctx, seen, "kubeadm:cluster-admins", user, validity)
}

func (n *Node) issue(
	ctx context.Context, seen *Observation, group, user string, validity time.Duration,
) ([]byte, error) {
	const script = `config=$(mktemp); trap 'rm -f "$config"' EXIT; printf '%s' "$1" >"$config"
kubeadm kubeconfig user --config "$config" --org "$4" --client-name "$2" --validity-period "$3"`
	command := ssh.Script(script, string(n.Kubeadm.User(n.Host, seen.State.IP)), user, validity.String(), group)
	command.Secret = true
	return n.Conn.Run(ctx, command)
}
