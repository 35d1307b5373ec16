package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
)

// This file stops a run, before its first write, whose pruning looks like a mistake.

func validateMaxPrune(limit *intstr.IntOrString) error {
	if limit == nil {
		return nil
	}
	n, err := intstr.GetScaledValueFromIntOrPercent(limit, 100, false)
	if err != nil || n < 0 || (limit.Type == intstr.String && n > 100) {
		return fmt.Errorf("the prune limit must be a number or a percentage, such as 10 or 25%%, not %q", limit)
	}
	return nil
}

// checkPrune looks at the prune candidates ahead of time, if the run has a limit or may be in the wrong set.
func (r *run) checkPrune(ctx context.Context) error {
	if !r.opts.Prune || r.set.parent == nil {
		return nil
	}
	mayBeMisplaced := !r.opts.AllowEmpty && r.entersNamespace(nil) &&
		!namespacesIn(r.items).IsSuperset(r.set.recorded().namespaces)
	if r.opts.MaxPrune == nil && !mayBeMisplaced {
		return nil
	}
	candidates, _, err := r.planPrune(ctx)
	if err == nil && mayBeMisplaced {
		err = r.checkSamePlace(candidates)
	}
	return errors.Join(err, r.checkMaxPrune(candidates))
}

// checkMaxPrune holds the candidates that are not spared against Options.MaxPrune.
func (r *run) checkMaxPrune(candidates []*item) error {
	if r.opts.MaxPrune == nil {
		return nil
	}
	doomed := slices.DeleteFunc(slices.Clone(candidates), func(it *item) bool { return !it.isDoomed() })
	doomed = append(doomed, r.set.displaced...)
	members := len(r.retained()) + len(candidates) + len(r.set.displaced)
	limit, err := intstr.GetScaledValueFromIntOrPercent(r.opts.MaxPrune, members, false)
	if err != nil || len(doomed) <= limit {
		return err
	}
	return fmt.Errorf("set %s would lose %d of its %d members (%s), and the limit is %s, so nothing is pruned%s",
		r.set.name(), len(doomed), members, listObjects(doomed), r.opts.MaxPrune,
		r.opts.advice(ReasonPruneLimit, r.set.objectID()))
}

// checkSamePlace refuses an input that would replace most of a set with objects in another namespace,
// as the overlays of two environments do that share a set's name.
func (r *run) checkSamePlace(candidates []*item) error {
	wanted := namespacesIn(r.items)
	deserted := slices.DeleteFunc(slices.Clone(candidates), func(it *item) bool {
		return !it.isDoomed() || it.key.namespace == "" || wanted.Has(it.key.namespace)
	})
	staying := slices.DeleteFunc(r.retained(), func(it *item) bool { return it.key.namespace == "" })
	if len(deserted) <= len(staying) || !r.entersNamespace(candidates) {
		return nil
	}
	return fmt.Errorf("set %s has its members in namespace %s, and this input is for %s, so pruning would delete %s%s",
		r.set.name(), strings.Join(sets.List(namespacesIn(deserted)), ", "),
		strings.Join(sets.List(wanted), ", "), listObjects(deserted), r.opts.advice(ReasonSetMoves, r.set.objectID()))
}

// retained returns the items that were members before the run.
func (r *run) retained() []*item {
	return slices.DeleteFunc(slices.Clone(r.items), func(it *item) bool { return !it.wasMember })
}

// entersNamespace reports whether the input has a namespace that holds neither a retained member nor a candidate.
func (r *run) entersNamespace(candidates []*item) bool {
	return !namespacesIn(slices.Concat(r.retained(), candidates)).IsSuperset(namespacesIn(r.items))
}

func namespacesIn(items []*item) sets.Set[string] { return sets.New(namespacesOf(items)...).Delete("") }

func listObjects(items []*item) string {
	names := make([]string, len(items))
	for i, it := range items {
		names[i] = it.change.Object.String()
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
