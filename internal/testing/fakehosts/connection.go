package fakehosts

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/backup"
	"github.com/pando-k8s/pando/internal/cluster/converge"
	"github.com/pando-k8s/pando/internal/cluster/host"
	"github.com/pando-k8s/pando/internal/operator/clusters"
)

type connection struct {
	fleet   Fleet
	spec    cluster.Spec
	op      cluster.Operation
	skipped []cluster.Problem
}

// connect logs in to real hosts for a Cluster that the fleet does not have.
func (f Fleet) connect(
	ctx context.Context, resolved *host.ResolvedSpec, options converge.Options,
) (clusters.Connection, error) {
	if _, err := os.Stat(f.file(resolved.Spec.Name)); err != nil {
		return converge.Connect(ctx, resolved, options)
	}
	c := &connection{fleet: f, spec: resolved.Spec, op: options.Operation}
	return c, c.edit(func(m *Machines) { m.Logins++ })
}

func (c *connection) edit(edit func(*Machines)) error {
	_, err := c.fleet.Edit(c.spec.Name, edit)
	return err
}

func (c *connection) read() (Machines, error) { return c.fleet.Edit(c.spec.Name, nil) }

func (*connection) LoadAddons(context.Context) error { return nil }
func (*connection) Close()                           {}

func (c *connection) Observe(ctx context.Context) (cluster.State, error) {
	m, err := c.read()
	if err != nil {
		return cluster.State{}, err
	}
	state := m.State
	state.Now, state.Available = time.Now(), false
	for name, hostState := range state.Hosts {
		off := slices.Contains(m.Off, name)
		if n, ok := state.Nodes[name]; ok {
			n.Ready = !off && !slices.Contains(m.NotReady, name) && len(hostState.StoppedServices) == 0
			n.PodCIDR = netip.PrefixFrom(n.IP, 32)
			n.Version = hostState.Revisions[cluster.Kubelet][cluster.VersionKey]
			state.Nodes[name] = n
		}
		if hostState.Record.Phase == cluster.Joined {
			hostState.CA = host.Fingerprint(m.CA)
		}
		if off || slices.ContainsFunc(c.skipped, func(p cluster.Problem) bool { return p.Host == name }) {
			hostState = cluster.HostState{Error: "no route to host"}
		}
		state.Hosts[name], state.Available = hostState, state.Available || hostState.APIServerReady
	}
	state.Network.APIAddress = c.spec.Network.APIAddress
	for i, member := range state.Members {
		state.Members[i].Healthy = !slices.Contains(m.Off, member.Name)
	}
	return state, ctx.Err()
}

func (c *connection) Lock(context.Context, string) error {
	m, err := c.read()
	if m.LockedBy != "" {
		return &converge.LockedError{Host: "h1", Holder: m.LockedBy}
	}
	return err
}

func (c *connection) Apply(ctx context.Context, options converge.ApplyOptions) error {
	c.spec, c.skipped = options.Decision.Spec, options.Decision.Skipped
	if err := c.Lock(ctx, options.Holder); err != nil {
		return err
	}
	state, err := c.Observe(ctx)
	if err != nil {
		return err
	}
	if err := options.Review(cluster.Preview(c.spec, c.op, state)); err != nil {
		return err
	}
	return converge.Run(ctx, c.spec, c.op, c, converge.RunOptions{Consent: func(cluster.Step) bool {
		return true
	}, Timeout: time.Second, Progress: options.Progress})
}

func (c *connection) Heal(ctx context.Context, step cluster.Step) error { return c.Do(ctx, step) }

func (c *connection) Do(ctx context.Context, step cluster.Step) error {
	m, err := c.fleet.Edit(c.spec.Name, func(m *Machines) { m.Begun = append(m.Begun, step.String()) })
	if err == nil && m.Blocked == step.String() {
		err = wait.PollUntilContextCancel(ctx, 20*time.Millisecond, false, func(context.Context) (bool, error) {
			m, err := c.read()
			return m.Blocked != step.String(), err
		})
	}
	if err != nil {
		return err
	}
	if m.Failing == step.String() {
		return errors.New("it failed on the host")
	}
	return c.edit(func(m *Machines) { m.State = cluster.Predict(m.State, step) })
}

// Backup returns one without a snapshot.
func (c *connection) Backup(context.Context) (*backup.Backup, error) {
	return &backup.Backup{
		Header: backup.Header{Cluster: c.spec.Name, Taken: time.Now().UTC().Truncate(time.Second)},
	}, nil
}
