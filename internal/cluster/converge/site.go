package converge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/addon"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/backup"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
	"github.com/pando-k8s/pando/internal/cluster/host"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
)

// maxLogins bounds how many hosts are dialled, locked or observed at once.
const maxLogins = 64

// Options say how to reach a cluster's hosts, and what to give them.
type Options struct {
	// Operation is what the run is asked to do. RenewNow and RestoreFrom add to it.
	Operation cluster.Operation

	Dialer *ssh.Dialer
	// Dialers take Dialer's place for the hosts that they name.
	Dialers map[string]*ssh.Dialer
	// Bundle holds the programs and images. Without one, Source builds one when a host needs it.
	Bundle *bundle.Bundle
	Source bundle.Source
	// Timeout bounds each wait for the cluster: for a drain, a Node, an API server.
	Timeout time.Duration
}

// Connection is the real World: a cluster's hosts, and the cluster on them. A host that cannot be reached
// stays so for the Site's life, since its lock would have gone with its connection.
type Connection struct {
	*host.ResolvedSpec
	options Options
	hosts   []*hostConn
	byName  map[string]*hostConn
	payload payload
	// restoring is the backup that Operation.Restore stands for.
	restoring *backup.Backup
	addons    *addon.Set

	mu sync.Mutex // guards the hosts' changing fields, and those below
	// gateway is the control plane through which the API was last seen.
	gateway *hostConn
	// founded says that this Site made the cluster.
	founded bool
	// addonStates is nil when the addons need a new look.
	addonStates map[string]cluster.AddonState
	applying    bool
	// ports is nil until the ports between the hosts have been tried.
	ports *cluster.PortReport
	// podNetwork says that the cluster had a pod network at the last look.
	podNetwork bool
}

// hostConn is one machine, and what was last seen of it.
type hostConn struct {
	host.Node
	lock *ssh.Lock

	seen *host.Observation
	// current says that seen needs no new look; acting, that a step of this Site is under way.
	current, acting bool
	api             *api
	// removedAPIs is nil until its API server has been asked.
	removedAPIs []cluster.RemovedAPI
}

// Connect logs in to every host. One that cannot be reached is no error, but part of the state.
func Connect(ctx context.Context, resolved *host.ResolvedSpec, options Options) (*Connection, error) {
	s := &Connection{ResolvedSpec: resolved, options: options, byName: map[string]*hostConn{}}
	s.payload.bundle.Store(options.Bundle)
	s.Kubeadm.Timeout = options.Timeout
	if b := options.Bundle; b != nil && b.Kubernetes != s.Spec.Version {
		return nil, fmt.Errorf("the bundle holds Kubernetes %s, and spec.version is %s; build one with `pando bundle build --version %[2]s`",
			b.Kubernetes, s.Spec.Version)
	}
	var group errgroup.Group
	group.SetLimit(maxLogins)
	for i, declared := range resolved.Declared.Hosts {
		h := &hostConn{Node: host.Node{ResolvedSpec: resolved, Host: &resolved.Spec.Hosts[i], Operation: options.Operation}}
		s.hosts, s.byName[declared.Name] = append(s.hosts, h), h
		group.Go(func() (err error) {
			if h.Conn, err = cmp.Or(options.Dialers[declared.Name], options.Dialer).Dial(ctx, target(resolved.Declared.SSH, declared)); err != nil {
				h.seen, h.current = outOfReach(err), true
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func target(shared v1alpha1.SSH, h v1alpha1.Host) ssh.Target {
	t := ssh.Target{Address: h.Address, Port: int(cmp.Or(h.SSH.Port, shared.Port)), User: cmp.Or(h.SSH.User, shared.User)}
	if bastion := cmp.Or(h.SSH.Bastion, shared.Bastion); bastion != nil {
		t.Bastion = &ssh.Target{Address: bastion.Address, Port: int(bastion.Port), User: bastion.User}
	}
	return t
}

func outOfReach(err error) *host.Observation {
	state := cluster.HostState{Reach: cluster.Refused, Error: err.Error()}
	if errors.Is(err, ssh.ErrUnreachable) {
		state.Reach = cluster.Unreachable
	}
	return &host.Observation{State: state}
}

// Close gives up the locks and the connections.
func (s *Connection) Close() {
	var group sync.WaitGroup
	for _, h := range s.hosts {
		group.Go(func() {
			if h.lock != nil {
				h.lock.Release()
			}
			if h.Conn != nil {
				h.Conn.Close()
			}
		})
	}
	group.Wait()
	if built := s.payload.bundle.Load(); built != s.options.Bundle {
		built.Close()
	}
}

// Lock keeps other runs off the cluster's hosts until Close, or until this process or its connections die.
// It comes after a first look, since hosts that belong elsewhere are not touched even for this.
func (s *Connection) Lock(ctx context.Context, holder string) error {
	ours := s.matching(func(h *hostConn) bool {
		return h.seen.State.Reach == cluster.Reached && !h.seen.State.BelongsElsewhere(s.Spec.Name, h.Host.Name)
	})
	// Two runs meet at the same host first, so that one of them gets through.
	slices.SortFunc(ours, func(a, b *hostConn) int { return strings.Compare(a.Host.Name, b.Host.Name) })
	lock := func(ctx context.Context, h *hostConn) error { return s.lock(ctx, h, holder) }
	first := min(1, len(ours))
	if err := each(ctx, ours[:first], lock); err != nil {
		return err
	}
	return each(ctx, ours[first:], lock)
}

func (s *Connection) lock(ctx context.Context, h *hostConn, holder string) error {
	lock, err := h.Conn.Lock(ctx, host.LockFile, holder)
	if held, ok := errors.AsType[*ssh.HeldError](err); ok {
		return &LockedError{Host: h.Host.Name, Holder: held.Holder}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", h.Host.Name, err)
	}
	s.mu.Lock()
	h.lock, h.current = lock, false
	s.mu.Unlock()
	go func() {
		<-lock.Lost()
		h.Conn.Close() // without the lock, nothing more may be done there
	}()
	return nil
}

// matching returns the hosts that pass a test, which may read their changing fields.
func (s *Connection) matching(test func(*hostConn) bool) []*hostConn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.hosts), func(h *hostConn) bool { return !test(h) })
}

func each(ctx context.Context, hosts []*hostConn, do func(context.Context, *hostConn) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxLogins)
	for _, h := range hosts {
		group.Go(func() error { return do(ctx, h) })
	}
	return group.Wait()
}
