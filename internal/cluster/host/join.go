package host

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
	"github.com/pando-k8s/pando/internal/cluster/versions"
)

const (
	kubeadmFile      = runDir + "/kubeadm.yaml"
	certificatesFile = runDir + "/certificates.yaml"
	discoveryFile    = runDir + "/discovery.conf"
)

// Init founds the cluster on this host.
func (n *Node) Init(ctx context.Context, step cluster.Step, seen *Observation) error {
	config := n.Kubeadm.Init(n.Host, step.Record.IP, seen.receipt.Tags)
	files := []file{{path: kubeadmFile, content: string(config)}}
	if n.Kubeadm.OwnEncryption {
		files = append(files, file{path: kubeadm.EncryptionFile, content: string(kubeadm.NewEncryption())})
	}
	return n.enter(ctx, step, cluster.Initializing, files, "init", "--skip-token-print")
}

// Join makes the host a node, given a kubeconfig with a bootstrap token.
// A control plane first takes the cluster's keys from peer, which is one already and runs etcd at peerEtcd.
func (n *Node) Join(ctx context.Context, step cluster.Step, seen *Observation, discovery []byte, peer *Node, peerEtcd string) error {
	var files []file
	var patches string
	if n.Host.ControlPlane {
		var err error
		if files, err = peer.read(ctx, n.Kubeadm.SharedFiles()); err != nil {
			return fmt.Errorf("take the cluster's keys from %s: %w", peer.Host.Name, err)
		}
		// kubeadm would ask for the patch release that the cluster was made with, which a later bundle does not hold.
		tag := seen.receipt.Tags.Etcd
		if patch := n.Kubeadm.EtcdImagePatch(tag); patch != nil && versions.Minor(tag) == versions.Minor(peerEtcd) {
			patches = runDir + "/patches"
			files = append(files, file{path: patches + "/etcd+json.json", content: string(patch)})
		}
	}
	files = append(files,
		file{path: kubeadmFile, content: string(n.Kubeadm.Join(n.Host, step.Record.IP, discoveryFile, patches))},
		file{path: discoveryFile, content: string(discovery)})
	return n.enter(ctx, step, cluster.Joining, files, "join")
}

// enter marks the intent, and runs kubeadm in a unit that marks the outcome.
func (n *Node) enter(ctx context.Context, step cluster.Step, phase cluster.Phase, files []file, command ...string) error {
	intent := step.Record
	intent.Phase = phase
	if err := n.write(ctx, jsonFile(markFile, intent)); err != nil {
		return err
	}
	files = append(files, jsonFile(stateDir+"/mark.next", step.Record), revisionsFile(step.Revisions))
	if n.Host.ControlPlane {
		files = append(files, file{path: certificatesFile, content: string(n.Kubeadm.Certificates(n.Host, step.Record.IP, kubeadm.PKIDir))})
	}
	if err := n.write(ctx, files...); err != nil {
		return err
	}
	return n.runStep(ctx, step.Action, enterScript, command...)
}

func (n *Node) read(ctx context.Context, paths []string) ([]file, error) {
	files := make([]file, len(paths))
	group, ctx := errgroup.WithContext(ctx)
	for i, path := range paths {
		group.Go(func() error {
			content, err := n.Conn.ReadFile(ctx, path)
			files[i] = file{path: path, content: string(content)}
			return err
		})
	}
	return files, group.Wait()
}

// Register restarts the kubelet, which then makes its Node again.
func (n *Node) Register(ctx context.Context) error {
	_, err := n.Conn.Run(ctx, ssh.Cmd("systemctl", "restart", kubeletService))
	return err
}

// Certify issues the API server's certificate with the names that it should have.
func (n *Node) Certify(ctx context.Context, seen *Observation) error {
	const dir = kubeadm.PKIDir + "/.pando-new"
	config := file{path: certificatesFile, content: string(n.Kubeadm.Certificates(n.Host, seen.State.IP, dir))}
	if err := n.write(ctx, config); err != nil {
		return err
	}
	return n.runStep(ctx, cluster.ReissueAPIServerCertificate, certifyScript, dir)
}

// IssueKubeconfig has a control plane sign a credential for an administrator. The CA's key stays on the host.
func (n *Node) IssueKubeconfig(ctx context.Context, seen *Observation, user string, validity time.Duration) ([]byte, error) {
	return n.issue(ctx, seen, "kubeadm:cluster-admins", user, validity)
}

func (n *Node) issue(ctx context.Context, seen *Observation, group, user string, validity time.Duration) ([]byte, error) {
	const script = `config=$(mktemp); trap 'rm -f "$config"' EXIT; printf '%s' "$1" >"$config"
kubeadm kubeconfig user --config "$config" --org "$4" --client-name "$2" --validity-period "$3"`
	command := ssh.Script(script, string(n.Kubeadm.User(n.Host, seen.State.IP)), user, validity.String(), group)
	command.Secret = true
	return n.Conn.Run(ctx, command)
}
