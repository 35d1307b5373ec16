package host

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strings"
	"time"

	certutil "k8s.io/client-go/util/cert"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
)

// Observation is one look at a host.
type Observation struct {
	State cluster.HostState
	// Credentials are a control plane's own. They stay in memory.
	Credentials Credentials

	// inspection is there only for a host that is yet to be adopted.
	report, inspection report
	// receipt is for what the host runs; staged, for what waits beside it.
	receipt, staged installRecord
	// unattended says that the operator made the observation.
	unattended bool
}

// Credentials reach a cluster's API and its etcd. All are PEM but for the kubeconfig.
type Credentials struct {
	CA, Kubeconfig            []byte
	EtcdCA, EtcdCert, EtcdKey []byte
}

// Observe looks at the host in one round trip, and changes nothing.
// Without a bundle, the host's programs and images are held against what it was last given.
func (n *Node) Observe(ctx context.Context, b *bundle.Bundle) (*Observation, error) {
	etcdDir := ""
	if n.Host.ControlPlane {
		etcdDir = n.Spec.EtcdDir
	}
	args := []string{cmp.Or(n.Host.InternalAddress, n.Host.Address), etcdDir}
	for _, f := range n.possibleFiles(n.Host) {
		args = append(args, f.path)
	}
	command := ssh.Script(observeScript, args...)
	command.Secret = true
	asked := time.Now()
	output, err := n.Conn.Run(ctx, command)
	if err != nil {
		return nil, fmt.Errorf("observe: %w", err)
	}
	r := parseReport(string(output))
	o, err := n.interpret(n.Host, r, n.Conn.RemoteIP(), b, n.Operation.Unattended)
	if err != nil {
		return nil, err
	}
	// Any time between the question and the answer is right.
	if clock := time.Unix(r.number("time", 0), 0); clock.Before(asked) {
		o.State.Facts.ClockOffset = clock.Sub(asked)
	} else {
		o.State.Facts.ClockOffset = max(time.Until(clock), 0)
	}
	if n.Operation.Adopt && n.Host.State == v1alpha1.StatePresent && !r.has("mark") && o.State.CA != "" {
		return o, n.inspect(ctx, o)
	}
	return o, nil
}

func (b *ResolvedSpec) interpret(host *cluster.Host, r report, dialled netip.Addr, payload *bundle.Bundle, unattended bool) (*Observation, error) {
	o := &Observation{report: r, unattended: unattended, Credentials: Credentials{
		CA: r.blob("ca"), Kubeconfig: r.blob("admin"), EtcdCA: r.blob("etcd-ca"), EtcdCert: r.blob("etcd-cert"), EtcdKey: r.blob("etcd-key"),
	}}
	state := &o.State
	*state = cluster.HostState{Reach: cluster.Reached, Facts: r.facts(b.Spec.Bridge)}
	if r.has("mark") {
		var err error
		if state.Record, err = parseMark(r.blob("mark")); err != nil {
			return nil, err
		}
	}
	if err := o.readRecords(b.Spec.Version); err != nil {
		return nil, err
	}
	b.readVersions(o)
	state.KubeletFlags, state.PodNetwork = flagNames(string(r.blob("kubelet-flags"))), r.has("cni-config")
	state.IP = r.nodeIP(host, dialled, state.Record.IP)
	if step := r.units()[stepService]; step.running {
		state.Running = cluster.Action(strings.TrimPrefix(step.description, "pando "))
	}
	state.Certificates = r.certificates(state.Record.EtcdDir != "")
	if state.CA = Fingerprint(o.Credentials.CA); state.CA == "" && r.has("ca") && !r.has("mark") {
		state.CA = "unreadable" // but someone's
	}
	if serving := firstCertificate(r.blob("serving-cert")); serving != nil {
		names := serving.DNSNames
		for _, ip := range serving.IPAddresses {
			names = append(names, ip.String())
		}
		state.CertSANs = b.Kubeadm.ExtraNames(names)
	}
	o.readNetwork()
	state.Facts.ConflictingPaths = b.occupied(host, o)
	if state.Record.Phase != cluster.NoRecord {
		b.findDefects(host, o, payload)
	}
	return o, nil
}

// parseMark reads a mark. Of one in a later format, it reads just that.
func parseMark(data []byte) (cluster.HostRecord, error) {
	var mark cluster.HostRecord
	err := json.Unmarshal(data, &mark)
	if mark.Format > cluster.HostRecordFormat {
		return cluster.HostRecord{Format: mark.Format}, nil
	}
	phases := []cluster.Phase{cluster.Reserved, cluster.Initializing, cluster.Joining, cluster.Joined, cluster.Leaving}
	if err != nil || mark.Format < 1 || !slices.Contains(phases, mark.Phase) {
		return mark, fmt.Errorf("%s is damaged, so Pando cannot tell what the host is: put it right, or wipe the host", markFile)
	}
	return mark, nil
}

func firstCertificate(pem []byte) *x509.Certificate {
	certificates, err := certutil.ParseCertsPEM(pem)
	if err != nil {
		return nil
	}
	return certificates[0]
}

// occupied lists what is in the way of an install, and is not Pando's.
func (b *ResolvedSpec) occupied(host *cluster.Host, o *Observation) []string {
	r := o.report
	occupied := slices.Clone(r["occupied"])
	if r.has("etcd-data") {
		occupied = append(occupied, b.Spec.EtcdDir)
	}
	existing := r.files()
	for _, f := range b.files(host, traits{}) {
		if _, exists := existing[f.path]; exists && !slices.Contains(r["owned-files"], f.path) {
			occupied = append(occupied, f.path)
		}
	}
	if o.State.Record.Phase != cluster.NoRecord {
		return occupied
	}
	units := r.units()
	for _, service := range []string{containerdService, kubeletService} {
		if units[service].exists && !slices.Contains(occupied, unit(service).path) {
			occupied = append(occupied, service+".service")
		}
	}
	for _, program := range r["program"] {
		if slices.Contains([]string{"containerd", "containerd-shim-runc-v2", "ctr", "kubeadm", "kubelet"}, path.Base(program)) {
			occupied = append(occupied, program)
		}
	}
	return occupied
}
