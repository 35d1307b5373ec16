package converge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/converge/retry"
	"github.com/pando-k8s/pando/internal/cluster/etcd"
)

var errNoMember = errors.New("no host with a member of etcd can be reached")

// members returns the reachable hosts that have joined etcd, with those that are to leave it last.
func (s *hostSet) members() []*hostConn {
	var staying, leaving []*hostConn
	for _, h := range s.list {
		switch {
		case !h.state().Record.IsMember() && !s.runsEtcdService(h) || h.belongsElsewhere():
		case h.Host.State == v1alpha1.StateAbsent || !h.Spec.RunsEtcd(h.Host):
			leaving = append(leaving, h)
		default:
			staying = append(staying, h)
		}
	}
	return append(staying, leaving...)
}

// etcdTag returns the tag of a member's image, or "".
func (s *hostSet) etcdTag() string {
	if members := s.members(); len(members) > 0 {
		return members[0].state().EtcdTag
	}
	return ""
}

// etcd returns a client of a member that has quorum.
func (s *hostSet) etcd(ctx context.Context) (etcd.Client, error) {
	client, _, err := firstWithQuorum(ctx, s.members())
	return client, err
}

func firstWithQuorum(ctx context.Context, members []*hostConn) (etcd.Client, etcd.Status, error) {
	var reasons []string
	for _, h := range members {
		var status etcd.Status
		client, err := h.etcd()
		if err == nil {
			status, err = client.Status(ctx)
		}
		if err == nil {
			return client, status, nil
		}
		reasons = append(reasons, fmt.Sprintf("%s: %v", h.name(), err))
	}
	return etcd.Client{}, etcd.Status{}, errors.New(cmp.Or(strings.Join(reasons, "; "), errNoMember.Error()))
}

// observeEtcd reads etcd's members, given the control planes and why each one's API server is not ready.
// Members beside such an API server are asked last, since they are likely to hang.
func (o *observer) observeEtcd(
	ctx context.Context, controlPlanes []*hostConn, failures []error, state *cluster.State,
) error {
	if !o.resolved.Spec.ManagesEtcd() {
		return nil
	}
	var likely, unlikely []*hostConn
	for _, h := range o.hosts.members() {
		if i := slices.Index(controlPlanes, h); i >= 0 && failures[i] != nil {
			unlikely = append(unlikely, h)
		} else {
			likely = append(likely, h)
		}
	}
	_, status, err := firstWithQuorum(ctx, append(likely, unlikely...))
	state.Members, state.EtcdFull = status.Members, status.Full
	return err
}

// withEtcd calls change until it succeeds or the timeout has passed, each time with a member that has quorum.
// etcd refuses a change of membership for some seconds after any member has connected.
func (e *executor) withEtcd(ctx context.Context, change func(context.Context, etcd.Client) error) error {
	ctx, cancel := context.WithTimeout(ctx, e.timeout)
	defer cancel()
	return retry.Until(ctx, func() error {
		client, err := e.hosts.etcd(ctx)
		if err != nil {
			return err
		}
		return change(ctx, client)
	})
}

// addMember starts a member as a learner, which costs no quorum if it fails, and promotes it once it has caught up.
func (e *executor) addMember(ctx context.Context, t *task) error {
	if err := t.host.PrepareMember(ctx, t.step, &e.gateway.host().Node); err != nil {
		return err
	}
	var id uint64
	var peers string
	err := e.withEtcd(ctx, func(ctx context.Context, client etcd.Client) (err error) {
		id, peers, err = client.AddLearner(ctx, t.step.Host, netip.AddrPortFrom(t.step.Record.IP, cluster.EtcdPeerPort))
		return err
	})
	if err != nil {
		return err
	}
	if err := t.host.StartMember(ctx, t.step, t.seen, peers); err != nil {
		return err
	}
	err = e.withEtcd(ctx, func(ctx context.Context, client etcd.Client) error { return client.Promote(ctx, id) })
	if err != nil {
		return fmt.Errorf("promote the learner: %w", err)
	}
	return t.host.KeepMember(ctx, t.step)
}

func (e *executor) removeMember(ctx context.Context, id uint64) error {
	return e.withEtcd(ctx, func(ctx context.Context, client etcd.Client) error { return client.Remove(ctx, id) })
}

func (e *executor) compactEtcd(ctx context.Context, quota int64) error {
	return e.withEtcd(ctx, func(ctx context.Context, client etcd.Client) error {
		err := client.Reclaim(ctx, quota)
		if errors.Is(err, etcd.ErrStillFull) {
			return retry.Permanent(err)
		}
		return err
	})
}

func (e *executor) snapshotEtcd(ctx context.Context, t *task) error {
	client, err := e.hosts.etcd(ctx)
	if err != nil {
		return err
	}
	return t.host.SaveSnapshot(ctx, func(out io.Writer) error { return client.Snapshot(ctx, out) })
}
