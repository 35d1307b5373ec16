package converge

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/pando-k8s/pando/internal/cluster"
)

// LockedError reports that another run is changing the cluster.
type LockedError struct{ Host, Holder string }

func (e *LockedError) Error() string {
	return fmt.Sprintf("another run holds the lock of %s: %s; wait for it to end", e.Host, e.Holder)
}

// Follow has Apply carry out care's plan: it takes in the enlisted spares, and for the rest
// of the Site's life treats the untouched nodes as out of reach.
func (s *Connection) Follow(care cluster.OperatorDecision) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, declared := range care.Spec.Hosts {
		if s.byName[declared.Name].Host.State != declared.State {
			s.ports = nil
		}
		s.byName[declared.Name].Host.State = declared.State
	}
	for _, node := range care.Skipped {
		h := s.byName[node.Host]
		h.seen, h.current = outOfReach(errors.New(node.Reason)), true
		h.seen.State.Reach = cluster.Unreachable
	}
}

// Heal takes one step of healing. The Site must be locked.
func (s *Connection) Heal(ctx context.Context, step cluster.Step) error {
	switch h := s.byName[step.Host]; step.Action {
	case cluster.EnlistSpare:
		return nil
	case cluster.Taint, cluster.Untaint:
		return s.withAPI(ctx, func(ctx context.Context, api *api) error {
			return api.taint(ctx, step.Host, step.Action == cluster.Taint)
		})
	case cluster.RestartServices:
		if h.lock == nil {
			return errors.New("the host is not locked by this run")
		}
		s.setActing(h, true)
		defer s.setActing(h, false)
		return s.withLogs(ctx, h, h.Restart(ctx, s.lastSeen(h)))
	default:
		if needsBundle(step, s.lastSeen(h).State) {
			if err := s.LoadAddons(ctx); err != nil { // a bundle holds their images
				return err
			}
		}
		return s.Do(ctx, step)
	}
}

func (a *api) taint(ctx context.Context, name string, on bool) error {
	return a.changeNode(ctx, name, func(node *corev1.Node) error {
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == cluster.UnhealthyTaint })
		if on {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: cluster.UnhealthyTaint, Effect: corev1.TaintEffectNoSchedule})
		}
		return nil
	})
}
