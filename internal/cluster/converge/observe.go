package converge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/etcd"
	"github.com/pando-k8s/pando/internal/cluster/host"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
)

// Observe looks at the cluster, and at each host that may have changed since the last look.
// The hosts come first, so that the cluster is never seen as older than their marks.
func (s *Connection) Observe(ctx context.Context) (cluster.State, error) {
	outdated := s.matching(func(h *hostConn) bool {
		return h.Conn != nil && !h.acting && (!h.current || h.seen.State.Reach == cluster.Reached && isClosed(h.Conn.Done()))
	})
	if err := each(ctx, outdated, s.look); err != nil {
		return cluster.State{}, err
	}
	state := cluster.State{Hosts: make(map[string]cluster.HostState, len(s.hosts)), Now: time.Now()}
	s.mu.Lock()
	for _, h := range s.hosts {
		state.Hosts[h.Host.Name] = h.seen.State
	}
	s.mu.Unlock()
	if err := s.observeCluster(ctx, &state); err != nil {
		state.UnavailableReason = err.Error()
	}
	state.Ports = s.observePorts(ctx, state)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.podNetwork = cluster.HasPodNetwork(s.Spec, state)
	return state, ctx.Err()
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

func (s *Connection) look(ctx context.Context, h *hostConn) error {
	seen, err := h.Observe(ctx, s.payload.bundle.Load())
	if err == nil && h.Host.ControlPlane && !s.options.Operation.Delete && seen.State.Record.Phase == cluster.NoRecord {
		err = checkForwarding(ctx, h)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		seen = outOfReach(err)
	} else if b := s.options.Bundle; b != nil {
		h.NoteBundle(seen, b) // one that Pando has built by itself updates nothing
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	h.seen, h.current = seen, seen.State.Running == ""
	return nil
}

// checkForwarding finds out early whether the API and etcd will be within reach through the host's sshd.
func checkForwarding(ctx context.Context, h *hostConn) error {
	ctx, cancel := context.WithTimeout(ctx, portTimeout) // a firewall may drop even this
	defer cancel()
	conn, err := h.Conn.DialContext(ctx, "tcp", fmt.Sprint("127.0.0.1:", cluster.APIPort))
	if err == nil {
		conn.Close()
	}
	if errors.Is(err, ssh.ErrNoForwarding) {
		return err
	}
	return nil
}

// controlPlanes returns the reached control planes of this cluster, with those that are to stay first.
func (s *Connection) controlPlanes() []*hostConn {
	hosts := s.matching(func(h *hostConn) bool {
		state := h.seen.State
		return state.Record.Phase == cluster.Joined && state.Record.ControlPlane && !state.BelongsElsewhere(s.Spec.Name, h.Host.Name)
	})
	leaving := func(h *hostConn) int {
		if h.Host.State == v1alpha1.StateAbsent {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(hosts, func(a, b *hostConn) int { return cmp.Compare(leaving(a), leaving(b)) })
	return hosts
}

// observeCluster asks every API server whether it is ready, and the first that is for the rest.
func (s *Connection) observeCluster(ctx context.Context, state *cluster.State) error {
	hosts := s.controlPlanes()
	if len(hosts) == 0 {
		return errors.New("no control plane can be reached")
	}
	apis, failures := s.probeAPIs(ctx, hosts)
	var obstacles []string
	for i, h := range hosts {
		host := state.Hosts[h.Host.Name]
		host.APIServerReady = failures[i] == nil
		state.Hosts[h.Host.Name] = host
		if host.APIServerReady && !state.Available {
			failures[i] = s.observeThrough(ctx, h, apis[i], state)
		}
		if host.APIServerReady && failures[i] == nil {
			s.observeRemovedAPIs(ctx, h, apis[i], state)
		}
		if failures[i] != nil {
			obstacles = append(obstacles, fmt.Sprintf("%s: %v", h.Host.Name, failures[i]))
		}
	}
	if !state.Available {
		return errors.New(strings.Join(obstacles, "; "))
	}
	return nil
}

// probeAPIs says of each host's API server why it is not ready. Once one is, those that hang get little more time.
func (s *Connection) probeAPIs(ctx context.Context, hosts []*hostConn) ([]*api, []error) {
	const grace = 3 * time.Second
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	apis, failures := make([]*api, len(hosts)), make([]error, len(hosts))
	var group sync.WaitGroup
	for i, h := range hosts {
		group.Go(func() {
			if apis[i], failures[i] = s.apiOf(h); failures[i] == nil {
				failures[i] = apis[i].readySoon(ctx)
			}
			if failures[i] == nil {
				time.AfterFunc(grace, cancel)
			}
		})
	}
	group.Wait()
	return apis, failures
}

func (s *Connection) observeThrough(ctx context.Context, h *hostConn, api *api, state *cluster.State) (err error) {
	if s.Spec.StackedEtcd() {
		client, err := s.etcdOf(h)
		if err != nil {
			return err
		}
		if state.Members, err = client.Members(ctx); err != nil {
			return err
		}
	}
	if state.Nodes, err = api.nodes(ctx); err != nil {
		return err
	}
	if state.Revisions, err = api.revisions(ctx); err != nil {
		return err
	}
	if seen := s.lastSeen(h); seen.State.Adoption != nil && len(state.Revisions) == 0 {
		if err := s.inspectCluster(ctx, api, seen, state); err != nil {
			return err
		}
	}
	if state.BlockingPDBs, err = api.tightBudgets(ctx); err != nil {
		return err
	}
	state.Available = true
	s.observeAddons(ctx, api, state)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gateway = h
	return nil
}

func (s *Connection) lastSeen(h *hostConn) *host.Observation {
	s.mu.Lock()
	defer s.mu.Unlock()
	return h.seen
}

func (s *Connection) etcdOf(h *hostConn) (etcd.Client, error) {
	seen := s.lastSeen(h)
	config, err := etcd.TLSConfig(seen.Credentials.EtcdCA, seen.Credentials.EtcdCert, seen.Credentials.EtcdKey)
	address := netip.AddrPortFrom(seen.State.Record.IP, cluster.EtcdClientPort)
	return etcd.Client{Address: address.String(), Dial: h.Conn.DialContext, TLS: config}, err
}

// underWay lists the steps that other runs have left on hosts.
func underWay(state cluster.State) []cluster.Problem {
	var steps []cluster.Problem
	for name, host := range state.Hosts {
		if host.Running != "" {
			steps = append(steps, cluster.Problem{Host: name, Reason: fmt.Sprintf("step %s of another run is still under way", host.Running)})
		}
	}
	slices.SortFunc(steps, func(a, b cluster.Problem) int { return strings.Compare(a.Host, b.Host) })
	return steps
}
