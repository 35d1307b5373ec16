package converge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/backup"
	"github.com/pando-k8s/pando/internal/cluster/resolve"
)

var errNoQuorum = errors.New("no quorum")

// Backup takes a verified snapshot from one member, and the cluster's keys from one control plane. It takes no lock,
// and changes nothing. If no member has quorum, it takes the data of one without, and says so in the header.
func (c *Connection) Backup(ctx context.Context) (*backup.Backup, error) {
	if !c.Spec().ManagesEtcd() {
		return nil, resolve.ErrExternalEtcd
	}
	state, err := c.Observe(ctx)
	if err != nil {
		return nil, err
	}
	hosts := c.hosts.controlPlanes()
	if !shareOneCluster(hosts) {
		return nil, c.explainNoControlPlane(state)
	}
	var failures []error
	for _, withoutQuorum := range []bool{false, true} {
		failures = nil
		for _, member := range c.hosts.members() {
			b := &backup.Backup{Header: backup.Header{WithoutQuorum: withoutQuorum}}
			controlPlane := hosts[max(0, slices.Index(hosts, member))]
			err := fillBackup(ctx, b, member, controlPlane)
			if err == nil {
				return b, nil
			}
			_ = b.Close()
			if ctx.Err() != nil || !withoutQuorum && !errors.Is(err, errNoQuorum) {
				return nil, fmt.Errorf("back up from %s: %w", member.name(), err)
			}
			failures = append(failures, fmt.Errorf("back up from %s: %w", member.name(), err))
		}
	}
	return nil, cmp.Or(errors.Join(failures...), errNoMember)
}

// fillBackup takes the data from member, and the keys from h.
func fillBackup(ctx context.Context, b *backup.Backup, member, h *hostConn) error {
	client, err := member.etcd()
	if err != nil {
		return fmt.Errorf("%w: %w", errNoQuorum, err)
	}
	// Listing the members is a linearizable read, after which this member has every acknowledged write.
	if !b.WithoutQuorum {
		if _, err := client.Members(ctx); err != nil {
			return fmt.Errorf("%w: %w", errNoQuorum, err)
		}
	}
	b.Cluster, b.Host, b.Taken = h.Spec.Name, member.name(), time.Now().UTC().Truncate(time.Second)
	// The host's version, since the spec may already ask for the next one.
	b.Kubernetes = h.state().Revisions[cluster.APIServer][cluster.VersionKey]
	snapshot, pipe := io.Pipe()
	defer snapshot.Close()
	go func() { pipe.CloseWithError(client.Snapshot(ctx, pipe)) }()
	if err := b.SetSnapshot(snapshot); err != nil {
		return err
	}
	if b.Files, err = h.SharedFiles(ctx); err != nil {
		return err
	}
	if err := settleKeys(ctx, b, h); err != nil {
		return err
	}
	b.Spec, err = json.MarshalIndent(v1alpha1.Cluster{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Cluster"},
		ObjectMeta: metav1.ObjectMeta{Name: h.Spec.Name},
		Spec:       h.Declared,
	}, "", "  ")
	return err
}
