package operator

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/pando-k8s/pando/internal/operator/names"
)

// lease is the lock of the leader election. It also notices whether another holder is alive.
type lease struct {
	resourcelock.LeaseLock
	lastRenewal  atomic.Int64
	otherIsAlive atomic.Bool
}

// newLease names this replica by its host and its webhook address, which no two processes can have at once.
// So a replica that is killed and restarted takes its own lease back without waiting for it to expire.
func newLease(cfg *rest.Config, webhookAddress string) (*lease, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, fmt.Errorf("name this replica: %w", err)
	}
	cfg = rest.CopyConfig(cfg)
	cfg.Timeout = 5 * time.Second // so that one request that hangs does not cost the lease
	leases, err := coordinationv1.NewForConfig(cfg)
	if err != nil {
		return nil, err
	}
	return &lease{LeaseLock: resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: names.Namespace, Name: names.Operator},
		Client:     leases,
		LockConfig: resourcelock.ResourceLockConfig{Identity: host + "_" + webhookAddress},
	}}, nil
}

func (l *lease) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.LeaseLock.Get(ctx)
	if err == nil && record.HolderIdentity != "" && record.HolderIdentity != l.Identity() {
		renewal := record.RenewTime.UnixNano()
		if last := l.lastRenewal.Swap(renewal); last != 0 && last != renewal {
			l.otherIsAlive.Store(true)
		}
	}
	return record, raw, err
}
