package host

import (
	"context"
	"fmt"

	"github.com/pando-k8s/pando/internal/cluster"
)

const (
	// etcdServicePKI is where Kubespray keeps etcd's CA and certificates.
	etcdServicePKI = "/etc/ssl/etcd/ssl"
	// etcdIssueDir is where kubeadm's certificates for etcd are made, before they are put in place.
	etcdIssueDir = runDir + "/etcd-pki"
)

var (
	convertEtcdScript       = script("revisions", "before-adoption", "init-phase", "convert-etcd")
	convertEtcdCommitScript = script("revisions", "before-adoption", "convert-etcd-commit")
	convertEtcdUndoScript   = script("revisions", "enable", "convert-etcd-undo")
)

// readEtcdService describes the host's etcd.service, unless the spec leaves etcd to others.
func (rs *ResolvedSpec) readEtcdService(o *Observation) {
	r := o.report
	found := r.etcdService()
	if found == nil || !rs.Spec.ManagesEtcd() {
		return
	}
	existing := rs.Kubeadm.InspectEtcdService(rs.Spec.Revisions[cluster.Etcd], found, o.State.IP)
	service := &cluster.EtcdService{
		Version: found.Version, Settings: existing.Settings, Blockers: existing.Blockers,
		Replaced: r.has("etcd-service-replaced"),
	}
	if !r.has("etcd-service-ca-key") {
		service.Blockers = append(service.Blockers, cluster.Problem{
			Reason: "it lacks " + etcdServicePKI +
				"/ca-key.pem", Remedy: "Pando needs the key of etcd's CA on each member",
		})
	}
	if r.has("etcd-events") {
		service.Blockers = append(service.Blockers, cluster.Problem{
			Reason: "it runs a second etcd for Events",
			Remedy: "Pando runs only one: have Kubespray remove it, or describe etcd in spec.etcd.external",
		})
	}
	o.State.EtcdService = service
	if c := &o.Credentials; len(c.EtcdCert) == 0 {
		c.EtcdCA, c.EtcdCert = r.blob("etcd-service-CACERT"), r.blob("etcd-service-CERT")
		c.EtcdKey = r.blob("etcd-service-KEY")
	}
}

// etcdServiceCA reads the CA of the host's etcd.service, as the files from which another host's adoption takes it.
func (n *Node) etcdServiceCA(ctx context.Context) ([]file, error) {
	names := []string{"/ca.pem", "/ca-key.pem"}
	files, err := n.read(ctx, []string{etcdServicePKI + names[0], etcdServicePKI + names[1]})
	if err != nil {
		return nil, fmt.Errorf("take etcd's CA from %s: %w", n.Host.Name, err)
	}
	for i, name := range names {
		files[i].path = runDir + "/etcd-ca" + name
	}
	return files, nil
}

func (n *Node) etcdCertificatesConfig(seen *Observation) file {
	return file{path: certificatesFile, content: string(n.Kubeadm.Certificates(n.Host, seen.State.IP, etcdIssueDir))}
}

// EtcdConversion is the replacement of an etcd.service that has yet to be committed or rolled back.
type EtcdConversion struct {
	// Pod gives the logs of the static pod.
	Pod *Update
}

// ConvertEtcd stops the host's etcd.service, and starts a static pod on its data.
// If it returns a conversion, even with an error, that must be committed or rolled back.
func (n *Node) ConvertEtcd(ctx context.Context, step cluster.Step, seen *Observation) (*EtcdConversion, error) {
	config := file{path: kubeadmFile, content: string(n.Kubeadm.Manifests(n.Host, seen.State.IP, seen.installed.Tags))}
	if err := n.write(ctx, config, n.etcdCertificatesConfig(seen)); err != nil {
		return nil, err
	}
	return &EtcdConversion{&Update{node: n, step: step}}, n.runStep(ctx, step.Action, convertEtcdScript, n.Host.Name)
}

// Commit records the static pod as good, and removes the service.
func (c *EtcdConversion) Commit(ctx context.Context) error {
	n, step := c.Pod.node, c.Pod.step
	if err := n.write(ctx, revisionsFile(step.Revisions), jsonFile(stateDir+"/mark.next", step.Record)); err != nil {
		return err
	}
	return n.runStep(ctx, step.Action, convertEtcdCommitScript)
}

// RollBack starts the service again. The two are of one minor version, so it can read what the pod wrote.
func (c *EtcdConversion) RollBack(ctx context.Context) error {
	return c.Pod.node.runStep(ctx, c.Pod.step.Action, convertEtcdUndoScript, c.Pod.node.Host.Name)
}
