package prune

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pando-k8s/pando/apply/internal/plan"
)

// Check refuses, before the first write, a run that exceeds its limit or seems to use the wrong set.
func (p *Pruner) Check(ctx context.Context) error {
	if !p.Opts.Prune || p.set.Parent() == nil {
		return nil
	}
	mayBeMisplaced := !p.Opts.AllowEmpty && p.entersNamespace(nil) &&
		!plan.NamespacesIn(p.input.Items).IsSuperset(p.set.Recorded().Namespaces)
	if p.Opts.MaxPrune == nil && !mayBeMisplaced {
		return nil
	}
	candidates, _, err := p.Plan(ctx)
	if err == nil && mayBeMisplaced {
		err = p.checkSamePlace(candidates)
	}
	return errors.Join(err, p.checkMaxPrune(candidates))
}

// checkMaxPrune compares the number of candidates that are not kept with Options.MaxPrune.
func (p *Pruner) checkMaxPrune(candidates []*plan.Item) error {
	if p.Opts.MaxPrune == nil {
		return nil
	}
	deleted := append(plan.Filter(candidates, (*plan.Item).WillBeDeleted), p.displaced...)
	members := len(p.retained()) + len(candidates) + len(p.displaced)
	limit, err := intstr.GetScaledValueFromIntOrPercent(p.Opts.MaxPrune, members, false)
	if err != nil || len(deleted) <= limit {
		return err
	}
	return fmt.Errorf("set %s would lose %d of its %d members (%s), and the limit is %s, so nothing is pruned%s",
		p.set.Name(), len(deleted), members, listObjects(deleted), p.Opts.MaxPrune,
		p.Opts.Advice(plan.ReasonPruneLimit, p.set.ParentID()))
}

// checkSamePlace refuses an input that would replace most of a set with objects in another namespace,
// as the overlays of two environments do that share a set's name.
func (p *Pruner) checkSamePlace(candidates []*plan.Item) error {
	wanted := plan.NamespacesIn(p.input.Items)
	abandoned := slices.DeleteFunc(slices.Clone(candidates), func(it *plan.Item) bool {
		return !it.WillBeDeleted() || it.Key.Namespace == "" || wanted.Has(it.Key.Namespace)
	})
	staying := slices.DeleteFunc(p.retained(), func(it *plan.Item) bool { return it.Key.Namespace == "" })
	if len(abandoned) <= len(staying) || !p.entersNamespace(candidates) {
		return nil
	}
	return fmt.Errorf("set %s has its members in namespace %s, and this input is for %s, so pruning would delete %s%s",
		p.set.Name(), strings.Join(sets.List(plan.NamespacesIn(abandoned)), ", "),
		strings.Join(sets.List(wanted), ", "), listObjects(abandoned),
		p.Opts.Advice(plan.ReasonSetMoves, p.set.ParentID()))
}

// retained returns the items that were members before the run.
func (p *Pruner) retained() []*plan.Item {
	return plan.Filter(p.input.Items, func(it *plan.Item) bool { return it.WasMember })
}

// entersNamespace reports whether the input has a namespace with neither a retained member nor a candidate.
func (p *Pruner) entersNamespace(candidates []*plan.Item) bool {
	return !plan.NamespacesIn(slices.Concat(p.retained(), candidates)).IsSuperset(plan.NamespacesIn(p.input.Items))
}

func listObjects(items []*plan.Item) string {
	names := make([]string, len(items))
	for i, it := range items {
		names[i] = it.Change.Object.String()
	}
	return firstFew(names)
}

// firstFew lists three names, and counts the rest.
func firstFew(names []string) string {
	const shown = 3
	slices.Sort(names)
	list := strings.Join(names[:min(shown, len(names))], ", ")
	if len(names) > shown {
		list += fmt.Sprintf(" and %d more", len(names)-shown)
	}
	return list
}
