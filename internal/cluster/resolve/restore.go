package resolve

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/backup"
	"github.com/pando-k8s/pando/internal/cluster/host"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
	"github.com/pando-k8s/pando/internal/cluster/network"
)

// ErrExternalEtcd refuses to back up or restore a cluster whose etcd Pando does not run.
var ErrExternalEtcd = errors.New(
	"backups are of a stacked etcd; back up and restore an external one with its own tools")

// Restore checks that the declared cluster can run on a backup's data. The caller sets the request's ID.
func Restore(declared *host.ResolvedSpec, b *backup.Backup) (*cluster.RestoreRequest, error) {
	var saved v1alpha1.Cluster
	switch {
	case !declared.Spec.ManagesEtcd():
		return nil, ErrExternalEtcd
	case b.Cluster != declared.Spec.Name:
		return nil, fmt.Errorf("the backup is of another cluster: %q, not %q", b.Cluster, declared.Spec.Name)
	case json.Unmarshal(b.Spec, &saved) != nil:
		return nil, errors.New("the backup is damaged: it holds no spec")
	}
	var errs []error
	same := func(field, then, now string) {
		if then != now {
			errs = append(errs, fmt.Errorf("the backup needs %s: %s, not %s; set that, restore, and go on from there",
				field, then, now))
		}
	}
	_, encrypted := b.Files[kubeadm.EncryptionFile]
	same("spec.version", b.Kubernetes, declared.Spec.Version)
	same("spec.encryptSecrets", fmt.Sprint(encrypted), fmt.Sprint(declared.Kubeadm.OwnEncryption))
	podCIDR := cmp.Or(saved.Spec.Network.PodCIDR, cluster.DefaultPodCIDR)
	serviceCIDR := cmp.Or(saved.Spec.Network.ServiceCIDR, cluster.DefaultServiceCIDR)
	same("spec.network.podCIDR", podCIDR, declared.Spec.PodCIDR.String())
	same("spec.network.serviceCIDR", serviceCIDR, declared.Spec.ServiceCIDR.String())
	same("spec.network.ipv6", describeIPv6(network.Resolve(saved.Spec)), describeIPv6(declared.Spec.Network))
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	// kubeadm would make a new key in place of a missing one.
	for _, path := range declared.Kubeadm.SharedFiles() {
		if len(b.Files[path]) == 0 {
			return nil, fmt.Errorf("the backup is damaged: it lacks %s", path)
		}
	}
	request := &cluster.RestoreRequest{CA: host.Fingerprint(b.Files[kubeadm.PKIDir+"/ca.crt"]), Taken: b.Taken}
	request.Keys, request.Rotating = b.Keys, b.Rotating
	for _, host := range saved.Spec.Hosts {
		if host.State == "" || host.State == v1alpha1.StatePresent {
			request.Nodes = append(request.Nodes, host.Name)
		}
	}
	return request, nil
}

func describeIPv6(n cluster.Network) string {
	if n.DualStack() {
		return fmt.Sprintf(`{podCIDR: "%s", serviceCIDR: "%s"}`, n.IPv6PodCIDR, n.IPv6ServiceCIDR)
	}
	return "null"
}
