package fakehosts

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/backup"
	"github.com/pando-k8s/pando/internal/cluster/converge"
	"github.com/pando-k8s/pando/internal/cluster/host"
	"github.com/pando-k8s/pando/internal/operator/clusters"
)

type site struct {
	fleet     Fleet
	spec      cluster.Spec
	op        cluster.Operation
	untouched []cluster.Problem
}

// connect logs in to real hosts for a Cluster that the fleet does not have.
func (f Fleet) connect(ctx context.Context, blueprint *host.ResolvedSpec, options converge.Options) (clusters.Site, error) {
	if _, err := os.Stat(f.file(blueprint.Spec.Name)); err != nil {
		return converge.Connect(ctx, blueprint, options)
	}
	s := &site{fleet: f, spec: blueprint.Spec, op: options.Operation}
	return s, s.edit(func(m *Machines) { m.Logins++ })
}

func (s *site) edit(edit func(*Machines)) error {
	_, err := s.fleet.Edit(s.spec.Name, edit)
	return err
}

func (s *site) read() (Machines, error) { return s.fleet.Edit(s.spec.Name, nil) }

func (*site) LoadAddons(context.Context) error { return nil }
func (*site) Close()                           {}

func (s *site) Observe(ctx context.Context) (cluster.State, error) {
	m, err := s.read()
	if err != nil {
		return cluster.State{}, err
	}
	state := m.State
	state.Now, state.Available = time.Now(), false
	for name, hostState := range state.Hosts {
		off := slices.Contains(m.Off, name)
		if n, ok := state.Nodes[name]; ok {
			n.Ready, n.PodCIDR = !off && !slices.Contains(m.Sick, name) && len(hostState.StoppedServices) == 0, netip.PrefixFrom(n.IP, 32)
			n.Version = hostState.Revisions[cluster.Kubelet][cluster.VersionKey]
			state.Nodes[name] = n
		}
		if hostState.Record.Phase == cluster.Joined {
			hostState.CA = host.Fingerprint(m.CA)
		}
		if off || slices.ContainsFunc(s.untouched, func(p cluster.Problem) bool { return p.Host == name }) {
			hostState = cluster.HostState{Error: "no route to host"}
		}
		state.Hosts[name], state.Available = hostState, state.Available || hostState.APIServerReady
	}
	for i, member := range state.Members {
		state.Members[i].Healthy = !slices.Contains(m.Off, member.Name)
	}
	return state, ctx.Err()
}

func (s *site) Lock(context.Context, string) error {
	m, err := s.read()
	if m.LockedBy != "" {
		return &converge.LockedError{Host: "h1", Holder: m.LockedBy}
	}
	return err
}

func (s *site) Apply(ctx context.Context, options converge.ApplyOptions) error {
	s.spec, s.untouched = options.Decision.Spec, options.Decision.Skipped
	if err := s.Lock(ctx, options.Holder); err != nil {
		return err
	}
	state, err := s.Observe(ctx)
	if err != nil {
		return err
	}
	if err := options.Review(cluster.Preview(s.spec, s.op, state)); err != nil {
		return err
	}
	return converge.Run(ctx, s.spec, s.op, s, converge.RunOptions{Consent: func(cluster.Step) bool { return true }, Timeout: time.Second, Progress: options.Progress})
}

func (s *site) Heal(ctx context.Context, step cluster.Step) error { return s.Do(ctx, step) }

func (s *site) Do(ctx context.Context, step cluster.Step) error {
	m, err := s.fleet.Edit(s.spec.Name, func(m *Machines) { m.Begun = append(m.Begun, step.String()) })
	if err == nil && m.Blocked == step.String() {
		err = wait.PollUntilContextCancel(ctx, 20*time.Millisecond, false, func(context.Context) (bool, error) {
			m, err := s.read()
			return m.Blocked != step.String(), err
		})
	}
	if err != nil {
		return err
	}
	if m.Failing == step.String() {
		return errors.New("it failed on the host")
	}
	return s.edit(func(m *Machines) {
		taint := v1alpha1.Taint{Key: cluster.UnhealthyTaint, Effect: corev1.TaintEffectNoSchedule}
		switch n := m.State.Nodes[step.Host]; step.Action {
		case cluster.RestartServices:
			m.Host(step.Host, func(h *cluster.HostState) { h.StoppedServices = nil })
		case cluster.Taint, cluster.Untaint:
			if n.Taints = slices.DeleteFunc(n.Taints, func(t v1alpha1.Taint) bool { return t == taint }); step.Action == cluster.Taint {
				n.Taints = append(n.Taints, taint)
			}
			m.State.Nodes[step.Host] = n
		default:
			m.State = cluster.Predict(m.State, step)
		}
	})
}

// Backup returns one without a snapshot.
func (s *site) Backup(context.Context) (*backup.Backup, error) {
	return &backup.Backup{Header: backup.Header{Cluster: s.spec.Name, Taken: time.Now().UTC().Truncate(time.Second)}}, nil
}
