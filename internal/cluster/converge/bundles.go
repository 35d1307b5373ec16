package converge

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
	"github.com/pando-k8s/pando/internal/cluster/host"
	"github.com/pando-k8s/pando/internal/cluster/resolve"
)

// bundleProvider verifies the supplied bundle, or builds one, but only once a host needs something from it.
type bundleProvider struct {
	declared v1alpha1.ClusterSpec
	source   bundle.Source
	supplied *bundle.Bundle
	hosts    *hostSet
	addons   *addonTracker

	preparing sync.Mutex
	built     atomic.Pointer[bundle.Bundle]
}

// needsBundle reports whether a step takes anything from the bundle.
func needsBundle(step cluster.Step, state cluster.HostState) bool {
	repairs := step.Action == cluster.Configure && len(state.MissingArtifacts) > 0
	return step.Action == cluster.Install || step.Action == cluster.StageArtifacts || repairs
}

func (p *bundleProvider) isSupplied() bool { return p.supplied != nil }

// current returns nil if no bundle was supplied, and none has been built yet.
func (p *bundleProvider) current() *bundle.Bundle {
	if p.isSupplied() {
		return p.supplied
	}
	return p.built.Load()
}

// offerUpdates adds the supplied bundle's versions to an observation. A bundle that Pando built updates nothing.
func (p *bundleProvider) offerUpdates(h *hostConn, seen *host.Observation) {
	if p.isSupplied() {
		h.AddBundleVersions(seen, p.supplied)
	}
}

// prepare returns a verified bundle that has all that the steps need.
func (p *bundleProvider) prepare(ctx context.Context, steps ...cluster.Step) (*bundle.Bundle, error) {
	p.preparing.Lock()
	defer p.preparing.Unlock()
	b := p.current()
	if b == nil {
		var err error
		request := resolve.BundleRequest(p.declared, p.addons.loaded())
		request.Archs = p.hosts.architectures()
		if b, err = bundle.Cached(ctx, request, p.source); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrBuildBundle, err)
		}
		p.built.Store(b)
	}
	for _, step := range steps {
		h := p.hosts.get(step.Host)
		if err := h.CheckBundle(step, h.observation(), b); err != nil {
			return nil, fmt.Errorf("%s: %w", step.Host, err)
		}
	}
	return b, b.Verify(ctx)
}

// check prepares the bundle for a whole plan, if any of its steps needs one.
func (p *bundleProvider) check(ctx context.Context, plan cluster.Plan, state cluster.State) error {
	steps := slices.DeleteFunc(slices.Clone(plan.Steps), func(step cluster.Step) bool {
		return !needsBundle(step, state.Hosts[step.Host])
	})
	if len(steps) == 0 {
		return nil
	}
	_, err := p.prepare(ctx, steps...)
	return err
}

// close leaves a supplied bundle open, since it belongs to the caller.
func (p *bundleProvider) close() {
	if b := p.built.Load(); b != nil {
		b.Close()
	}
}
