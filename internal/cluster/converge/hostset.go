package converge

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/host"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
	"github.com/pando-k8s/pando/internal/cluster/transfer"
)

// maxLogins bounds how many hosts are dialed, locked or observed at once. Package ssh bounds the logins to each server.
const maxLogins = 128

// hostSet is the connections to all hosts of a cluster, in the order of the spec. Its members never change.
type hostSet struct {
	list      []*hostConn
	byName    map[string]*hostConn
	transfers *transfer.Exchange
	notes     cluster.Notes
}

func dialHosts(ctx context.Context, resolved *host.ResolvedSpec, options Options) (*hostSet, error) {
	s := &hostSet{byName: map[string]*hostConn{}}
	s.transfers = transfer.NewExchange(resolved.Declared.DirectTransfer, &s.notes)
	var group errgroup.Group
	group.SetLimit(maxLogins)
	for i, declared := range resolved.Declared.Hosts {
		h := &hostConn{
			Node:      host.Node{ResolvedSpec: resolved, Host: &resolved.Spec.Hosts[i], Operation: options.Operation},
			transfers: s.transfers,
		}
		s.list, s.byName[declared.Name] = append(s.list, h), h
		dialer := cmp.Or(options.Dialers[declared.Name], options.Dialer)
		h.dial = func(ctx context.Context) (*ssh.Host, error) {
			return dialer.Dial(ctx, sshTarget(resolved.Declared.SSH, declared))
		}
		group.Go(func() (err error) {
			if h.Conn, err = h.dial(ctx); err != nil {
				h.setObservation(failedObservation(err))
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func sshTarget(shared v1alpha1.SSH, h v1alpha1.Host) ssh.Target {
	t := ssh.Target{Address: h.Address, Port: int(cmp.Or(h.SSH.Port, shared.Port)),
		User: cmp.Or(h.SSH.User, shared.User)}
	if bastion := cmp.Or(h.SSH.Bastion, shared.Bastion); bastion != nil {
		t.Bastion = &ssh.Target{Address: bastion.Address, Port: int(bastion.Port), User: bastion.User}
	}
	return t
}

func (s *hostSet) close() {
	var group sync.WaitGroup
	for _, h := range s.list {
		group.Go(h.close)
	}
	group.Wait()
}

// lock locks every reachable host that does not belong to another cluster.
func (s *hostSet) lock(ctx context.Context, holder string) error {
	ours := s.filter(func(h *hostConn) bool { return h.state().Reach == cluster.Reached && !h.belongsElsewhere() })
	// Two runs compete for the same host first, so that one of them gets all the locks.
	slices.SortFunc(ours, func(a, b *hostConn) int { return strings.Compare(a.name(), b.name()) })
	lock := func(ctx context.Context, h *hostConn) error { return h.lock(ctx, holder) }
	first := min(1, len(ours))
	if err := inParallel(ctx, ours[:first], lock); err != nil {
		return err
	}
	return inParallel(ctx, ours[first:], lock)
}

// get returns nil for a name that is not in the spec.
func (s *hostSet) get(name string) *hostConn { return s.byName[name] }

func (s *hostSet) filter(keep func(*hostConn) bool) []*hostConn {
	return slices.DeleteFunc(slices.Clone(s.list), func(h *hostConn) bool { return !keep(h) })
}

// states returns the latest observed state of each host, by name.
func (s *hostSet) states() map[string]cluster.HostState {
	states := make(map[string]cluster.HostState, len(s.list))
	for _, h := range s.list {
		states[h.name()] = h.state()
	}
	return states
}

// controlPlanes returns the reachable control planes of this cluster, with those that are to be removed last.
func (s *hostSet) controlPlanes() []*hostConn {
	var staying, leaving []*hostConn
	for _, h := range s.list {
		switch record := h.state().Record; {
		case record.Phase != cluster.Joined || !record.ControlPlane || h.belongsElsewhere():
		case h.Host.State == v1alpha1.StateAbsent:
			leaving = append(leaving, h)
		default:
			staying = append(staying, h)
		}
	}
	return append(staying, leaving...)
}

// architectures lists the supported CPU architectures of the hosts that stay.
func (s *hostSet) architectures() []string {
	var archs []string
	for _, h := range s.list {
		if arch := h.state().Facts.Arch; h.Host.State != v1alpha1.StateAbsent && (arch == "amd64" || arch == "arm64") {
			archs = append(archs, arch)
		}
	}
	slices.Sort(archs)
	return slices.Compact(archs)
}

func inParallel(ctx context.Context, hosts []*hostConn, do func(context.Context, *hostConn) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxLogins)
	for _, h := range hosts {
		group.Go(func() error { return do(ctx, h) })
	}
	return group.Wait()
}
