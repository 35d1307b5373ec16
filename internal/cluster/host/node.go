// Package host observes and changes one host: its programs, files and services.
//
// What runs on a host is a constant script from scripts/. Whatever varies reaches it as an argument or a file,
// and secrets only as files.
package host

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
	"github.com/pando-k8s/pando/internal/redact"
	"github.com/pando-k8s/pando/internal/text/shell"
)

// Where Pando keeps things on a host. The scripts know them too.
const (
	// LockFile is locked for as long as a run may change the host.
	LockFile          = "/run/pando.lock"
	stateDir          = "/var/lib/pando"
	hostRecordFile    = stateDir + "/mark.json"
	installRecordFile = stateDir + "/receipt.json"
	runDir            = "/run/pando"
)

// The services on a host.
const (
	containerdService = "containerd"
	kubeletService    = "kubelet"
	proxyService      = "pando-proxy"
	networkService    = "pando-network"
	routeService      = "pando-service-route"
	stepService       = "pando-step"
)

// ResolvedSpec is what a cluster asks of its hosts.
type ResolvedSpec struct {
	// Declared has the content of the files that come from Secrets.
	Declared v1alpha1.ClusterSpec
	Spec     cluster.Spec
	Kubeadm  *kubeadm.Config
	// RegistryLogins is a Docker config.json. It is empty if a Secret is missing.
	RegistryLogins string
	// UnknownFiles are the paths of the files whose Secret is missing. They are left as they are.
	UnknownFiles []string
}

// Node is one host of a cluster, with a connection to it.
type Node struct {
	*ResolvedSpec
	Host *cluster.Host
	Conn *ssh.Host
	// Operation says whether the run adopts, and whether it is unattended.
	Operation cluster.Operation
}

// runStep runs a script in a systemd unit, which finishes even if this process or its connection dies.
func (n *Node) runStep(ctx context.Context, action cluster.Action, script string, args ...string) error {
	text := "set -- " + shell.Join(args...) + "\n" + script
	if err := n.write(ctx, file{path: runDir + "/step.sh", content: text}); err != nil {
		return err
	}
	output, err := n.Conn.Run(ctx, ssh.Script(startScript, string(action), fmt.Sprint(int(n.StepLimit().Seconds()))))
	if _, failed := errors.AsType[*ssh.ExitError](err); failed {
		return stepFailure(string(output))
	}
	if errors.Is(err, ssh.ErrUnreachable) {
		return fmt.Errorf("the host became %w, and the step may still be running there", ssh.ErrUnreachable)
	}
	return err
}

// StepLimit is how long a step may run on a host. kubeadm waits for several things in a row.
func (rs *ResolvedSpec) StepLimit() time.Duration { return max(20*time.Minute, 4*rs.Kubeadm.Timeout) }

// Diagnose returns the log lines that most likely say why the host does not work.
func (n *Node) Diagnose(ctx context.Context) string {
	// The lines only add to an error, so a failure to get them is ignored.
	output, _ := n.Conn.Run(ctx, ssh.Script(diagnoseScript))
	return indent(redact.Log(string(output)))
}

// write puts files on the host, several at a time.
func (n *Node) write(ctx context.Context, files ...file) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, f := range files {
		group.Go(func() error {
			return n.Conn.WriteFile(ctx, f.path, f.permissions(), strings.NewReader(f.content), int64(len(f.content)))
		})
	}
	return group.Wait()
}

// jsonFile holds one of this package's records, which JSON can always express.
func jsonFile[T cluster.HostRecord | cluster.UpdateInProgress | installRecord](path string, record T) file {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(record); err != nil {
		panic(err)
	}
	return file{path: path, content: text.String()}
}

// file is a file as it should be on a host.
type file struct {
	path    string
	content string
	mode    fs.FileMode // 0600 unless set; see noAccess
	// reader is the service that has to restart for a change to count.
	reader string
}

// noAccess is the mode 0000, which as a zero value would stand for the default.
const noAccess = fs.ModeIrregular

func (f file) permissions() fs.FileMode {
	if f.mode == 0 {
		return 0o600
	}
	return f.mode.Perm()
}

func indent(text string) string {
	if text = strings.TrimRight(text, "\n"); text == "" {
		return ""
	}
	return "  " + strings.ReplaceAll(text, "\n", "\n  ")
}

// RestartServices restarts all the host's services. Its containers keep running.
func (n *Node) RestartServices(ctx context.Context, seen *Observation) error {
	return n.runStep(ctx, cluster.RestartServices, restartScript, n.services(seen)...)
}

// RestartKubelet restarts the kubelet, which then makes its Node again.
func (n *Node) RestartKubelet(ctx context.Context) error {
	_, err := n.Conn.Run(ctx, ssh.Cmd("systemctl", "restart", kubeletService))
	return err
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
