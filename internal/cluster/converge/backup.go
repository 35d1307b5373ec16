package converge

import (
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
)

var errExternalEtcd = errors.New("backups are of a stacked etcd; back up and restore an external one with its own tools")

// Backup takes a verified snapshot and the cluster's keys from one control plane. It takes no lock, and
// changes nothing. With no member that has quorum it takes what one without has, and says so in the header.
func (s *Connection) Backup(ctx context.Context) (*backup.Backup, error) {
	if !s.Spec.StackedEtcd() {
		return nil, errExternalEtcd
	}
	state, err := s.Observe(ctx)
	if err != nil {
		return nil, err
	}
	hosts := s.controlPlanes()
	if len(hosts) == 0 || slices.ContainsFunc(hosts, func(h *hostConn) bool { return h.seen.State.CA != hosts[0].seen.State.CA }) {
		return nil, s.noIssuer(state)
	}
	var failures []error
	for _, withoutQuorum := range []bool{false, true} {
		failures = nil
		for _, h := range hosts {
			b := &backup.Backup{Header: backup.Header{WithoutQuorum: withoutQuorum}}
			err := s.fill(ctx, b, h)
			if err == nil {
				return b, nil
			}
			_ = b.Close()
			if ctx.Err() != nil || !withoutQuorum && !errors.Is(err, errNoQuorum) {
				return nil, fmt.Errorf("back up from %s: %w", h.Host.Name, err)
			}
			failures = append(failures, fmt.Errorf("back up from %s: %w", h.Host.Name, err))
		}
	}
	return nil, errors.Join(failures...)
}

var errNoQuorum = errors.New("no quorum")

func (s *Connection) fill(ctx context.Context, b *backup.Backup, h *hostConn) error {
	client, err := s.etcdOf(h)
	if err != nil {
		return fmt.Errorf("%w: %w", errNoQuorum, err)
	}
	// Listing the members is a linearizable read, after which this one has every acknowledged write.
	if !b.WithoutQuorum {
		if _, err := client.Members(ctx); err != nil {
			return fmt.Errorf("%w: %w", errNoQuorum, err)
		}
	}
	b.Cluster, b.Host, b.Taken = s.Spec.Name, h.Host.Name, time.Now().UTC().Truncate(time.Second)
	// The host's version, since the file may already ask for the next.
	b.Kubernetes = h.seen.State.Revisions[cluster.APIServer][cluster.VersionKey]
	snapshot, pipe := io.Pipe()
	defer snapshot.Close()
	go func() { pipe.CloseWithError(client.Snapshot(ctx, pipe)) }()
	if err := b.SetSnapshot(snapshot); err != nil {
		return err
	}
	if b.Files, err = h.SharedFiles(ctx); err != nil {
		return err
	}
	b.Spec, err = json.MarshalIndent(v1alpha1.Cluster{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Cluster"},
		ObjectMeta: metav1.ObjectMeta{Name: s.Spec.Name},
		Spec:       s.Declared,
	}, "", "  ")
	return err
}
