package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
)

// largestWrite is what one request may add to the database, by default.
const largestWrite = 3 << 19

// ErrStillFull says that the current data alone does not fit in the quota.
var ErrStillFull = errors.New("delete objects, or raise quota-backend-bytes in " +
	"spec.kubeadm.clusterConfiguration.etcd.local.extraArgs")

// Reclaim drops all history, defragments the members that answer one at a time, and clears the alarms for space.
// A member serves nothing while it is defragmented. quota is for those that do not report their own.
func (c Client) Reclaim(ctx context.Context, quota int64) error {
	members, err := c.listMembers(ctx)
	if err != nil {
		return err
	}
	members = slices.DeleteFunc(members, func(m member) bool { return !m.Healthy || m.Learner })
	// The leader goes last, so that it changes once at most.
	if i := slices.IndexFunc(members, func(m member) bool { return m.isLeader }); i >= 0 {
		members[i], members[len(members)-1] = members[len(members)-1], members[i]
	}
	var revision int64
	for _, m := range members {
		revision = max(revision, m.revision)
	}
	for _, m := range members {
		if err := c.defragment(ctx, m, revision, cmp.Or(m.QuotaBytes, quota)); err != nil {
			return fmt.Errorf("defragment etcd on %s: %w", m.Name, err)
		}
	}
	return c.clearAlarms(ctx)
}

func (c Client) defragment(ctx context.Context, m member, revision, quota int64) error {
	// The first request compacts all members. Each waits until this one has finished, even if it is refused.
	_, err := slowCall(ctx, c, m.address, pb.NewKVClient, pb.KVClient.Compact,
		&pb.CompactionRequest{Revision: revision, Physical: true})
	if err != nil && !errors.Is(err, rpctypes.ErrCompacted) {
		return err
	}
	_, err = slowCall(ctx, c, m.address, pb.NewMaintenanceClient, pb.MaintenanceClient.Defragment,
		&pb.DefragmentRequest{})
	if err != nil {
		return err
	}
	status, err := call(ctx, c, m.address, pb.NewMaintenanceClient, pb.MaintenanceClient.Status, &pb.StatusRequest{})
	if err == nil && status.DbSize+largestWrite > quota {
		return fmt.Errorf("its data still takes %d MiB, and its quota is %d MiB; %w",
			status.DbSize>>20, quota>>20, ErrStillFull)
	}
	return err
}

// clearAlarms leaves any alarm for corruption, which needs a person.
func (c Client) clearAlarms(ctx context.Context) error {
	raised, err := call(ctx, c, c.Address, pb.NewMaintenanceClient, pb.MaintenanceClient.Alarm,
		&pb.AlarmRequest{Action: pb.AlarmRequest_GET, Alarm: pb.AlarmType_NOSPACE})
	if err != nil {
		return fmt.Errorf("list etcd's alarms: %w", err)
	}
	for _, alarm := range raised.Alarms {
		_, err := call(ctx, c, c.Address, pb.NewMaintenanceClient, pb.MaintenanceClient.Alarm,
			&pb.AlarmRequest{Action: pb.AlarmRequest_DEACTIVATE, MemberID: alarm.MemberID, Alarm: pb.AlarmType_NOSPACE})
		if err != nil {
			return fmt.Errorf("clear etcd's alarm: %w", err)
		}
	}
	return nil
}
