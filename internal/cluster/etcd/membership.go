package etcd

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
)

// AddLearner announces a member without a vote, unless it has been announced. It returns the member's ID, and
// the value of its flag --initial-cluster.
func (c Client) AddLearner(ctx context.Context, name string, peer netip.AddrPort) (uint64, string, error) {
	url := "https://" + peer.String()
	_, err := call(ctx, c, c.Address, pb.NewClusterClient, pb.ClusterClient.MemberAdd,
		&pb.MemberAddRequest{PeerURLs: []string{url}, IsLearner: true})
	// A member's ID follows from its URL and the second in which it was added.
	if err != nil && !errors.Is(err, rpctypes.ErrPeerURLExist) && !errors.Is(err, rpctypes.ErrMemberExist) {
		return 0, "", fmt.Errorf("add a learner to etcd: %w", err)
	}
	members, err := c.listMembers(ctx)
	if err != nil {
		return 0, "", err
	}
	var id uint64
	var peers []string
	for _, m := range members {
		if slices.Contains(m.peerURLs, url) && m.Learner && m.Name == "" {
			id, m.Name = m.ID, name
		}
		for _, url := range m.peerURLs {
			peers = append(peers, m.Name+"="+url)
		}
	}
	if id == 0 {
		return 0, "", fmt.Errorf("etcd has another member at %s", url)
	}
	return id, strings.Join(peers, ","), nil
}

// Promote gives a learner its vote. It fails until the learner answers, and has caught up with the leader.
func (c Client) Promote(ctx context.Context, id uint64) error {
	members, err := c.listMembers(ctx)
	if err != nil {
		return err
	}
	switch i := slices.IndexFunc(members, func(m member) bool { return m.ID == id }); {
	case i < 0:
		return errors.New("it is no longer a member of etcd")
	case !members[i].Learner:
		return nil
	case !members[i].Healthy:
		return errors.New("its member does not answer")
	}
	_, err = call(ctx, c, c.Address, pb.NewClusterClient, pb.ClusterClient.MemberPromote,
		&pb.MemberPromoteRequest{ID: id})
	return err
}

// Remove removes a member through another, after moving the leadership away from it. That other is the client's own
// if it can be, so that a caller who removes several can have the leader change only once.
// A member that is gone already is no error.
func (c Client) Remove(ctx context.Context, id uint64) error {
	members, err := c.listMembers(ctx)
	if err != nil {
		return err
	}
	leaving := slices.IndexFunc(members, func(m member) bool { return m.ID == id })
	if leaving < 0 {
		return nil
	}
	staying := successor(members, id, c.Address)
	if staying < 0 {
		return errors.New("no other member is healthy")
	}
	if members[leaving].isLeader {
		_, err := call(ctx, c, members[leaving].address, pb.NewMaintenanceClient, pb.MaintenanceClient.MoveLeader,
			&pb.MoveLeaderRequest{TargetID: members[staying].ID})
		if err != nil {
			return fmt.Errorf("move leadership to %s: %w", members[staying].Name, err)
		}
	}
	_, err = call(ctx, c, members[staying].address, pb.NewClusterClient, pb.ClusterClient.MemberRemove,
		&pb.MemberRemoveRequest{ID: id})
	return err
}

// successor returns the index of a healthy voter other than leaving, or -1. It prefers the one at address.
func successor(members []member, leaving uint64, address string) int {
	chosen := -1
	for i, m := range members {
		if m.ID != leaving && m.Healthy && !m.Learner && (chosen < 0 || m.address == address) {
			chosen = i
		}
	}
	return chosen
}
