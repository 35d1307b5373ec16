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
)

// payload is the bundle, which is built or verified only once a host needs something from it.
type payload struct {
	preparing sync.Mutex
	bundle    atomic.Pointer[bundle.Bundle]
}

// needsBundle reports whether a step takes anything from the bundle.
func needsBundle(step cluster.Step, host cluster.HostState) bool {
	return step.Action == cluster.Install || step.Action == cluster.StageArtifacts || step.Action == cluster.Configure && len(host.MissingArtifacts) > 0
}

// bundleFor returns a sound bundle that serves the steps.
func (s *Connection) bundleFor(ctx context.Context, steps ...cluster.Step) (*bundle.Bundle, error) {
	s.payload.preparing.Lock()
	defer s.payload.preparing.Unlock()
	b := s.payload.bundle.Load()
	if b == nil {
		var err error
		request := BundleRequest(s.Declared, s.addons)
		request.Archs = s.architectures()
		if b, err = bundle.Cached(ctx, request, s.options.Source); err != nil {
			return nil, fmt.Errorf("build a bundle (without internet, pass one with --bundle): %w", err)
		}
		s.payload.bundle.Store(b)
	}
	for _, step := range steps {
		h := s.byName[step.Host]
		if err := h.CheckBundle(step, s.lastSeen(h), b); err != nil {
			return nil, fmt.Errorf("%s: %w", step.Host, err)
		}
	}
	return b, b.Verify(ctx)
}

func (s *Connection) architectures() []string {
	var archs []string
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, h := range s.hosts {
		if arch := h.seen.State.Facts.Arch; h.Host.State != v1alpha1.StateAbsent && (arch == "amd64" || arch == "arm64") {
			archs = append(archs, arch)
		}
	}
	slices.Sort(archs)
	return slices.Compact(archs)
}

// checkBundle refuses a bundle that could not serve the plan. With build set, it makes one if there is none.
func (s *Connection) checkBundle(ctx context.Context, plan cluster.Plan, state cluster.State, build bool) error {
	served := slices.DeleteFunc(slices.Clone(plan.Steps), func(step cluster.Step) bool { return !needsBundle(step, state.Hosts[step.Host]) })
	if len(served) == 0 || !build && s.options.Bundle == nil {
		return nil
	}
	_, err := s.bundleFor(ctx, served...)
	return err
}
