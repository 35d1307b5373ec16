package converge

import (
	"context"

	"github.com/pando-k8s/pando/internal/addon"
	"github.com/pando-k8s/pando/internal/cluster"
)

// LoadAddons reads the spec's addons. Until then Observe does not look at them, and none can be applied.
func (s *Connection) LoadAddons(ctx context.Context) (err error) {
	if s.addons != nil || s.options.Operation.Delete {
		return nil
	}
	if s.addons, err = addon.Load(ctx, s.Declared.Addons, s.options.Source, s.options.Bundle); err != nil {
		return err
	}
	for i, a := range s.Spec.Addons {
		s.Spec.Addons[i].PodNetwork = s.addons.BringsPodNetwork(a.Name)
	}
	return nil
}

// observeAddons compares the addons with the cluster: once, and again after one has been applied.
func (s *Connection) observeAddons(ctx context.Context, api *api, state *cluster.State) {
	s.mu.Lock()
	known, applying := s.addonStates, s.applying
	s.mu.Unlock()
	if state.Addons = known; known != nil || applying || s.addons == nil || len(s.Spec.Addons) == 0 {
		return
	}
	differences, err := s.addons.Observe(ctx, api.config)
	if err != nil {
		state.AddonError = err.Error()
		return
	}
	state.Addons = map[string]cluster.AddonState{}
	for name, d := range differences {
		state.Addons[name] = cluster.AddonState{Current: d.Writes+d.Deletes == 0, Deletes: d.Deletes}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.applying {
		s.addonStates = state.Addons
	}
}

func (s *Connection) applyAddon(ctx context.Context, name string) error {
	s.forgetAddons(true)
	defer s.forgetAddons(false)
	return s.withAPI(ctx, func(ctx context.Context, api *api) error { return s.addons.Apply(ctx, api.config, name) })
}

func (s *Connection) forgetAddons(applying bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addonStates, s.applying = nil, applying
}
