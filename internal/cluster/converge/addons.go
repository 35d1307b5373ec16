package converge

import (
	"context"
	"sync"

	"github.com/pando-k8s/pando/internal/addon"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/converge/kubeapi"
	"github.com/pando-k8s/pando/internal/cluster/host"
	"github.com/pando-k8s/pando/internal/cluster/network"
)

// addonTracker loads and applies a Cluster's addons, and caches how they differ from the cluster.
type addonTracker struct {
	resolved *host.ResolvedSpec
	loader   addon.Loader
	set      *addon.Set

	mu sync.Mutex // guards the fields below
	// states is nil when the addons have to be compared with the cluster again.
	states   map[string]cluster.AddonState
	applying bool
}

// load reads the addons once, and notes in the spec which of them install a pod network.
func (t *addonTracker) load(ctx context.Context) (err error) {
	if t.set != nil {
		return nil
	}
	if t.set, err = t.loader.Load(ctx, t.resolved.Spec.Name, network.WithAddons(t.resolved.Declared)); err != nil {
		return err
	}
	for i, a := range t.resolved.Spec.Addons {
		t.resolved.Spec.Addons[i].PodNetwork = t.set.BringsPodNetwork(a.Name)
		t.resolved.Spec.Addons[i].CloudController = t.set.HasCloudController(a.Name, cluster.UninitializedTaint)
		t.resolved.Spec.Addons[i].RunsHooks = t.set.RunsHooks(a.Name)
	}
	return nil
}

// loaded returns nil before load.
func (t *addonTracker) loaded() *addon.Set { return t.set }

// observe compares the addons with the cluster: once, and again after one has been applied.
func (t *addonTracker) observe(ctx context.Context, api *kubeapi.Client, state *cluster.State) {
	t.mu.Lock()
	cached, applying := t.states, t.applying
	t.mu.Unlock()
	if state.Addons = cached; cached != nil || applying || t.set == nil || len(t.resolved.Spec.Addons) == 0 {
		return
	}
	differences, err := t.set.Observe(ctx, api.Config())
	if err != nil {
		state.AddonError = err.Error()
		return
	}
	state.Addons = map[string]cluster.AddonState{}
	for name, d := range differences {
		state.Addons[name] = cluster.AddonState{Current: d.Writes+d.Deletes == 0, Deletes: d.Deletes}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.applying {
		t.states = state.Addons
	}
}

func (t *addonTracker) apply(ctx context.Context, through *gateway, name string) error {
	t.setApplying(true)
	defer t.setApplying(false)
	return through.withAPI(ctx, func(ctx context.Context, api *kubeapi.Client) error {
		return t.set.Apply(ctx, api.Config(), name)
	})
}

// setApplying also invalidates the cached states.
func (t *addonTracker) setApplying(applying bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.states, t.applying = nil, applying
}
