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

// Observation is the state of a host at one time.
type Observation struct {
	State cluster.HostState
	// Credentials are a control plane's or a member's own. They stay in memory.
	Credentials Credentials

	// inspection is there only for a host that is yet to be adopted.
	report, inspection report
	// installed lists what the host runs, and staged what has been sent for its next update.
	installed, staged installRecord
	// declaredPaths are those of the files that the spec gives the host.
	declaredPaths []string
	// unattended says that the operator made the observation.
	unattended bool
}

// Credentials reach a cluster's API and its etcd. All are PEM but for the kubeconfig.
type Credentials struct {
	CA, Kubeconfig            []byte
	EtcdCA, EtcdCert, EtcdKey []byte
}

// Observe reads the host's state in one round trip, and changes nothing.
// Without a bundle, the host's programs and images are compared with its install record.
func (n *Node) Observe(ctx context.Context, b *bundle.Bundle) (*Observation, error) {
	etcdDir := ""
	if n.Host.ControlPlane || n.Host.Etcd {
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
	if n.Spec.RebootIfNeeded && o.State.Record.Phase == cluster.Joined {
		if err := n.observeReboot(ctx, &o.State); err != nil {
			return nil, err
		}
	}
	if n.Operation.Adopt && n.Host.State == v1alpha1.StatePresent && !r.has("mark") && o.State.CA != "" {
		return o, n.inspect(ctx, o)
	}
	return o, nil
}

func (rs *ResolvedSpec) interpret(
	host *cluster.Host, r report, dialed netip.Addr, b *bundle.Bundle, unattended bool,
) (*Observation, error) {
	o := &Observation{report: r, unattended: unattended, Credentials: Credentials{
		CA: r.blob("ca"), Kubeconfig: r.blob("admin"), EtcdCA: r.blob("etcd-ca"), EtcdCert: r.blob("etcd-cert"),
		EtcdKey: r.blob("etcd-key"),
	}}
	for _, f := range rs.declaredFiles(host) {
		o.declaredPaths = append(o.declaredPaths, f.path)
	}
	state := &o.State
	*state = cluster.HostState{Reach: cluster.Reached, Facts: r.facts(rs.Spec.Bridge)}
	if r.has("mark") {
		var err error
		if state.Record, err = parseHostRecord(r.blob("mark")); err != nil {
			return nil, err
		}
	}
	if err := o.readRecords(rs.Spec.Version); err != nil {
		return nil, err
	}
	rs.readVersions(o)
	state.KubeletFlags, state.PodNetwork = flagNames(string(r.blob("kubelet-flags"))), r.has("cni-config")
	state.ShuttingDown = r.has("shutting-down")
	state.IP = r.nodeIP(host, dialed, state.Record.IP)
	if step := r.units()[stepService]; step.running {
		state.Running = cluster.Action(strings.TrimPrefix(step.description, "pando "))
	}
	state.Certificates = r.certificates(state.Record.HasEtcdKeys())
	if state.CA = Fingerprint(o.Credentials.CA); state.CA == "" && r.has("ca") && !r.has("mark") {
		state.CA = "unreadable" // but the host still belongs to some cluster
	}
	if serving := firstCertificate(r.blob("serving-cert")); serving != nil {
		names := serving.DNSNames
		for _, ip := range serving.IPAddresses {
			names = append(names, ip.String())
		}
		state.CertSANs = rs.Kubeadm.ExtraNames(names)
	}
	o.readNetwork()
	rs.readNetworkFeatures(o)
	rs.readEtcdService(o)
	state.Facts.ConflictingPaths = rs.conflictingPaths(host, o)
	if state.Record.Phase != cluster.NoRecord {
		rs.findDrift(host, o, b)
	}
	return o, nil
}

// parseHostRecord reads a host record. Of one in a later format, it reads only the format.
func parseHostRecord(data []byte) (cluster.HostRecord, error) {
	var record cluster.HostRecord
	err := json.Unmarshal(data, &record)
	if record.Format > cluster.HostRecordFormat {
		return cluster.HostRecord{Format: record.Format}, nil
	}
	phases := []cluster.Phase{cluster.Reserved, cluster.Initializing, cluster.Joining, cluster.Joined, cluster.Leaving}
	if err != nil || record.Format < 1 || !slices.Contains(phases, record.Phase) {
		return record, fmt.Errorf("%s is damaged, so Pando cannot tell what the host is: fix it, or wipe the host",
			hostRecordFile)
	}
	return record, nil
}

func firstCertificate(pem []byte) *x509.Certificate {
	certificates, err := certutil.ParseCertsPEM(pem)
	if err != nil {
		return nil
	}
	return certificates[0]
}

// conflictingPaths lists what is in the way of an install, and is not Pando's.
func (rs *ResolvedSpec) conflictingPaths(host *cluster.Host, o *Observation) []string {
	r := o.report
	conflicts := slices.Clone(r["occupied"])
	if r.has("etcd-data") {
		conflicts = append(conflicts, rs.Spec.EtcdDir)
	}
	existing := r.files()
	for _, f := range rs.files(host, traits{}) {
		// A declared file that was there already, as after an adoption, has never had to be written.
		found, exists := existing[f.path]
		asDeclared := found == f.state() && !strings.HasPrefix(f.content, header)
		if exists && !asDeclared && !slices.Contains(r["owned-files"], f.path) {
			conflicts = append(conflicts, f.path)
		}
	}
	if o.State.Record.Phase != cluster.NoRecord {
		return conflicts
	}
	units := r.units()
	for _, service := range []string{containerdService, kubeletService} {
		if units[service].exists && !slices.Contains(conflicts, unit(service).path) {
			conflicts = append(conflicts, service+".service")
		}
	}
	for _, program := range r["program"] {
		reserved := []string{"containerd", "containerd-shim-runc-v2", "ctr", "kubeadm", "kubelet"}
		if slices.Contains(reserved, path.Base(program)) {
			conflicts = append(conflicts, program)
		}
	}
	return conflicts
}
