package converge

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/backup"
	"github.com/pando-k8s/pando/internal/cluster/host"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
)

// RestoreFrom makes the next Apply put the cluster back as b has it. A cluster that already
// runs from b is not put back a second time, unless again is set; resumed then says so.
func (s *Connection) RestoreFrom(ctx context.Context, b *backup.Backup, again bool) (resumed bool, err error) {
	restoration, err := restorationOf(s.ResolvedSpec, b)
	if err != nil {
		return false, err
	}
	state, err := s.Observe(ctx)
	if err != nil {
		return false, err
	}
	source := fmt.Sprintf("%.16s-%d-", b.Etcd.SHA256, b.Taken.Unix())
	restoration.ID = source + rand.Text()[:8]
	for _, host := range state.Hosts {
		// A restore that a killed run left under way is this one, if it succeeds.
		live := host.Record.Phase == cluster.Joined && state.Available || host.Running == cluster.Restore
		if live && !again && strings.HasPrefix(host.Record.Restore, source) {
			restoration.ID, resumed = host.Record.Restore, true
		}
	}
	s.options.Operation.Restore, s.restoring = restoration, b
	return resumed, nil
}

// restorationOf checks that the declared cluster can run on a backup's data.
func restorationOf(declared *host.ResolvedSpec, b *backup.Backup) (*cluster.RestoreRequest, error) {
	var was v1alpha1.Cluster
	switch {
	case !declared.Spec.StackedEtcd():
		return nil, errExternalEtcd
	case b.Cluster != declared.Spec.Name:
		return nil, fmt.Errorf("the backup is of another cluster: %q, not %q", b.Cluster, declared.Spec.Name)
	case json.Unmarshal(b.Spec, &was) != nil:
		return nil, errors.New("the backup is damaged: it holds no spec")
	}
	var faults []error
	same := func(field, then, now string) {
		if then != now {
			faults = append(faults, fmt.Errorf("the backup needs %s: %s, not %s; set that, restore, and go on from there", field, then, now))
		}
	}
	_, encrypted := b.Files[kubeadm.EncryptionFile]
	same("spec.version", b.Kubernetes, declared.Spec.Version)
	same("spec.encryptSecrets", fmt.Sprint(encrypted), fmt.Sprint(declared.Kubeadm.OwnEncryption))
	same("spec.network.podCIDR", cmp.Or(was.Spec.Network.PodCIDR, cluster.DefaultPodCIDR), declared.Spec.PodCIDR.String())
	same("spec.network.serviceCIDR", cmp.Or(was.Spec.Network.ServiceCIDR, cluster.DefaultServiceCIDR), declared.Spec.ServiceCIDR.String())
	same("spec.controlPlaneEndpoint", describeEndpoint(was.Spec), describeEndpoint(declared.Declared))
	if len(faults) > 0 {
		return nil, errors.Join(faults...)
	}
	// kubeadm would make a new key in place of a missing one.
	if i := slices.IndexFunc(declared.Kubeadm.SharedFiles(), func(path string) bool { return len(b.Files[path]) == 0 }); i >= 0 {
		return nil, fmt.Errorf("the backup is damaged: it lacks %s", declared.Kubeadm.SharedFiles()[i])
	}
	restoration := &cluster.RestoreRequest{CA: host.Fingerprint(b.Files[kubeadm.PKIDir+"/ca.crt"]), Taken: b.Taken}
	for _, host := range was.Spec.Hosts {
		if host.State == "" || host.State == v1alpha1.StatePresent {
			restoration.Nodes = append(restoration.Nodes, host.Name)
		}
	}
	return restoration, nil
}

func describeEndpoint(spec v1alpha1.ClusterSpec) string {
	if e := spec.ControlPlaneEndpoint; e != nil {
		return fmt.Sprintf("{host: %s, port: %d}", e.Host, cmp.Or(e.Port, cluster.APIPort))
	}
	return "null"
}

func (s *Connection) restore(ctx context.Context, h *hostConn, step cluster.Step, seen *host.Observation) error {
	if err := h.Restore(ctx, step, seen, s.restoring); err != nil {
		return err
	}
	if err := s.makeGateway(ctx, h); err != nil {
		return err
	}
	return s.withAPI(ctx, func(ctx context.Context, api *api) error { return api.label(ctx, h.Host) })
}
