// Package prune finds the members of a set that the input does not have, decides which of them must stay, and
// deletes the rest.
package prune

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pando-k8s/pando/apply/internal/applyset"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/parallel"
	"github.com/pando-k8s/pando/apply/internal/plan"
	"github.com/pando-k8s/pando/apply/internal/remove"
	"github.com/pando-k8s/pando/apply/internal/send"
	"github.com/pando-k8s/pando/kube"
)

// Pruner prunes one set.
type Pruner struct {
	*plan.Env
	input   *plan.Input
	set     *applyset.Set
	guard   guard
	sender  send.Sender
	deleter *remove.Deleter
	// displaced are the members that were pruned early, to make room for an item.
	displaced []*plan.Item
}

// New returns the pruner of a run.
func New(e *plan.Env, in *plan.Input, set *applyset.Set) *Pruner {
	return &Pruner{
		Env: e, input: in, set: set,
		guard: guard{Env: e, input: in, set: set}, sender: send.New(e), deleter: remove.New(e, set),
	}
}

// Prune deletes the set's members that are not in the input, and then narrows the record.
func (p *Pruner) Prune(ctx context.Context) ([]*plan.Change, error) {
	if slices.ContainsFunc(p.input.Items, (*plan.Item).Failed) {
		candidates, unlisted, err := p.findCandidates(ctx)
		for _, it := range candidates {
			it.Skip("nothing is pruned after a failed apply")
		}
		return plan.ChangesOf(slices.Concat(candidates, unlisted)), err
	}
	candidates, unlisted, err := p.Plan(ctx)
	if err == nil {
		err = p.checkMaxPrune(candidates)
	}
	if err == nil {
		err = parallel.Each(ctx, candidates, func(ctx context.Context, it *plan.Item) error {
			if it.Creator == "" {
				return nil
			}
			return it.RecordError(ctx, p.release(ctx, it))
		})
	}
	if err == nil {
		err = p.deleter.DeleteAll(ctx, candidates)
	}
	if err == nil {
		err = p.set.Narrow(ctx, slices.Concat(p.displaced, candidates), unlisted)
	}
	return plan.ChangesOf(slices.Concat(candidates, unlisted)), err
}

// Plan returns the prune candidates, of which those that must stay have the outcome Keep. It writes nothing.
func (p *Pruner) Plan(ctx context.Context) (candidates, unlisted []*plan.Item, err error) {
	if candidates, unlisted, err = p.findCandidates(ctx); err == nil {
		err = p.guard.keepUnsafe(ctx, candidates, len(unlisted) > 0)
	}
	return candidates, unlisted, err
}

// findCandidates returns the members that are not in the input, and an entry for each kind that could not be
// listed.
func (p *Pruner) findCandidates(ctx context.Context) (candidates, unlisted []*plan.Item, err error) {
	var mu sync.Mutex
	wanted := plan.IndexByKey(slices.Concat(p.input.Items, p.displaced))
	err = parallel.Each(ctx, sets.List(p.set.Recorded().Kinds), func(ctx context.Context, kind meta.Kind) error {
		resource, members, err := p.set.MembersOf(ctx, kind)
		mu.Lock()
		defer mu.Unlock()
		var unknown *kube.UnknownError
		var unavailable *kube.UnavailableError
		entry := &plan.Item{Key: meta.Key{Kind: kind}, Change: plan.Change{Object: meta.ID{Kind: string(kind)}}}
		switch {
		case errors.As(err, &unknown): // its CRD is gone, and the members with it
		case errors.As(err, &unavailable):
			entry.Keep(fmt.Sprintf("none of this kind is pruned: %v", err))
			unlisted = append(unlisted, entry)
		case err != nil:
			unlisted = append(unlisted, entry)
			return entry.RecordError(ctx, fmt.Errorf("list the set's members: %w", err))
		}
		for _, live := range members {
			if wanted[meta.KeyOf(live)] == nil && p.set.IsMember(live) {
				candidates = append(candidates, &plan.Item{
					Key: meta.KeyOf(live), Resource: resource, Live: live,
					Change: plan.Change{Object: meta.IDOf(live)}, Owners: live.GetOwnerReferences(),
				})
			}
		}
		return nil
	})
	slices.SortFunc(candidates, plan.ByKindAndName)
	slices.SortFunc(unlisted, plan.ByKindAndName)
	return candidates, unlisted, err
}

// AddDisplaced records a member that was deleted ahead of the pruning.
func (p *Pruner) AddDisplaced(it *plan.Item) { p.displaced = append(p.displaced, it) }

// DisplacedChanges returns the outcomes for those members.
func (p *Pruner) DisplacedChanges() []*plan.Change { return plan.ChangesOf(p.displaced) }
