package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Pruning comes last, but a renamed object may need what its old self still holds. That one then goes first.

// exclusiveValue is something that only one object of a kind can have.
type exclusiveValue struct {
	what   string
	fields fieldSet
}

func (v exclusiveValue) clashes(other exclusiveValue) bool { return v.what == other.what }

func exclusiveValues(obj *object) (values []exclusiveValue) {
	if kindOf(obj) != kindService {
		return nil
	}
	spec := mapAt(obj.Object, "spec")
	for _, address := range append([]any{spec["clusterIP"]}, listAt(spec, "clusterIPs")...) {
		if text(address) != "" && address != headless {
			values = append(values, exclusiveValue{"the address " + text(address),
				fieldAt("clusterIP").union(fieldAt("clusterIPs")).under("spec")})
		}
	}
	addPort := func(port any, fields fieldSet) {
		if port != nil {
			values = append(values, exclusiveValue{fmt.Sprint("the node port ", port), fields})
		}
	}
	addPort(spec["healthCheckNodePort"], fieldAt("spec", "healthCheckNodePort"))
	for _, port := range mapsAt(spec, "ports") {
		name := elementName("k:", map[string]any{"port": port["port"], "protocol": keyField(port, "protocol")})
		addPort(port["nodePort"], fieldSet{name: fieldAt("nodePort")}.under("spec", "ports"))
	}
	return values
}

// mayBeBlocked reports whether a member that is due to be pruned may stand in the item's way.
func (r *run) mayBeBlocked(it *item) bool {
	switch it.change.Action {
	case Fail:
		return exceedsQuota(it.change.Err) || strings.Contains(it.change.Err.Error(), "already")
	case Create, Update, Recreate: // a dry run does not try every allocation
		return r.mode != modeWrite && len(exclusiveValues(it.desired)) > 0
	}
	return false
}

// whyBlocks says how old, a prune candidate of the item's kind, is in its way, or returns "".
func whyBlocks(old *object, it *item) string {
	held := exclusiveValues(old)
	for _, value := range exclusiveValues(it.desired) {
		if slices.ContainsFunc(held, value.clashes) {
			return "it holds " + value.what
		}
	}
	switch err := it.change.Err; {
	case err == nil, old.GetNamespace() != it.key.namespace && exceedsQuota(err):
	case exceedsQuota(err):
		if fitsQuotaWithout(err, it.resource, old) {
			return "the quota has no room for both"
		}
	case namesObject(err.Error(), old): // the default PriorityClass, or an Ingress with the same host and path
		return "the server does not allow both"
	}
	return ""
}

func namesObject(message string, obj *object) bool {
	name := strings.TrimPrefix(obj.GetNamespace()+"/"+obj.GetName(), "/")
	return slices.ContainsFunc(strings.Fields(message), func(word string) bool {
		return strings.TrimFunc(word, unicode.IsPunct) == name
	})
}

// makeRoom deletes, ahead of the rest of the pruning, the members that keep items of a wave from being applied.
func (r *run) makeRoom(ctx context.Context, wave []*item) error {
	if !r.opts.Prune || !slices.ContainsFunc(wave, r.mayBeBlocked) {
		return nil
	}
	blocked := slices.DeleteFunc(slices.Clone(wave), func(it *item) bool { return !r.mayBeBlocked(it) })
	blockers, err := r.findBlockers(ctx, blocked)
	if err != nil || slices.ContainsFunc(r.items, func(it *item) bool { return it.failed() && blockers[it] == nil }) {
		return err // nothing is pruned after a failed apply
	}
	for _, it := range wave {
		if blockers[it] == nil {
			continue
		}
		if err := it.absorb(ctx, r.displace(ctx, it, blockers[it])); err != nil || it.failed() {
			return err
		}
	}
	return nil
}

// blocker is a prune candidate that has to go first.
type blocker struct {
	*item
	whole *object
	why   string
}

func (r *run) findBlockers(ctx context.Context, blocked []*item) (map[*item][]blocker, error) {
	candidates, _, err := r.planPrune(ctx)
	if err != nil {
		return nil, err
	}
	blockers := map[*item][]blocker{}
	for _, old := range candidates {
		var whole *object
		for _, it := range blocked {
			if old.settled() || it.key.kind != old.key.kind || (blockers[it] != nil && exceedsQuota(it.change.Err)) {
				continue
			}
			if whole == nil {
				if whole, err = r.get(ctx, old.ref()); err != nil {
					return nil, fmt.Errorf("read %s: %w", old.change.Object, err)
				} else if whole == nil {
					break
				}
			}
			// What a manifest cannot bring back is not risked.
			if why := whyBlocks(whole, it); why != "" && lossOnDelete(whole) == "" {
				blockers[it] = append(blockers[it], blocker{old, whole, why})
				if exceedsQuota(it.change.Err) {
					break // its room is given away once
				}
			}
		}
	}
	return blockers, nil
}

// displace deletes the blockers and applies the item. If that fails, they are put back.
func (r *run) displace(ctx context.Context, it *item, blockers []blocker) error {
	var deleted []blocker
	err := func() error {
		for _, old := range blockers {
			if old.settled() {
				continue // it was in the way of another item too
			}
			if err := r.removeItem(ctx, old.item); err != nil {
				return fmt.Errorf("delete %s, which is in its way: %w", old.change.Object, err)
			}
			old.change.Note = fmt.Sprintf("it goes before %s: %s", it.change.Object, old.why)
			if deleted = append(deleted, old); r.mode == modeWrite {
				if err := r.awaitAll(ctx, []*target{awaitGone(old.resource, old.whole)}); err != nil {
					return err
				}
			}
		}
		return r.applyAgain(ctx, it, fmt.Sprintf("%s goes first", blockers[0].change.Object))
	}()
	for _, old := range deleted {
		if err != nil && r.mode == modeWrite && !endsRun(ctx, err) && r.putBack(ctx, old.item, old.whole) == nil {
			err = fmt.Errorf("%w; %s was deleted to make room, and is put back", err, old.change.Object)
		} else {
			r.set.displaced = append(r.set.displaced, old.item)
		}
	}
	return err
}

// applyAgain settles anew an item whose way has been cleared or, in a plan, will be.
func (r *run) applyAgain(ctx context.Context, it *item, why string) error {
	if r.mode == modeWrite {
		it.presence, it.change = unread, Change{Object: it.change.Object, Source: it.change.Source}
		return r.whileQuotaLags(ctx, func() error { return r.applyItem(ctx, it) })
	}
	if it.change.Action == Fail {
		if it.change.Err = nil; it.live == nil {
			r.planCreate(it, why)
			return nil
		}
		m, err := r.mergerFor(ctx, it, it.live)
		if err != nil {
			return err
		}
		it.change.Action, it.change.Fields = Update, estimateFields(m)
	}
	it.change.Unverified, it.change.Note = true, why
	return nil
}
