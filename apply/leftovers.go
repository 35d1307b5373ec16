package apply

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// findLeftovers lists where after, the object as the apply leaves it, still differs from a fresh install.
// With no after, it is an estimate.
func (r *run) findLeftovers(ctx context.Context, it *item, m *merger, after *object) ([]Leftover, error) {
	target := m.target()
	lasting := r.lastingLeftovers(it, m, target)
	if m.takeOver {
		return lasting, nil
	}
	fresh := m.takenOver().target()
	if storedAlike(m.model.root, target, fresh) {
		return lasting, nil
	}
	paths := differingPaths(m, target, fresh)
	if after != nil {
		// The server knows its defaults, and what admission adds, better.
		confirmed, err := r.rewrite(ctx, it.ref(), m.live, fresh, r.quietOptions(it))
		switch {
		case err == nil:
			paths = pathsOf(diff(after, confirmed, m.body))
		case isStale(err) || endsRun(ctx, err):
			return nil, err
		}
	}
	return append(attribute(m, target, paths, r.opts.advice(ReasonLeftover, it.change.Object)), lasting...), nil
}

func differingPaths(m *merger, a, b *object) []string {
	a, b = asStored(m.model.root, a, b)
	return pathsOf(diff(a, b, m.body))
}

func pathsOf(changes []FieldChange) []string {
	paths := make([]string, len(changes))
	for i, change := range changes {
		paths[i] = change.Path
	}
	return paths
}

// attribute names, for each path, the earlier owners without whose fields it would differ from target.
func attribute(m *merger, target *object, paths []string, advice string) (leftovers []Leftover) {
	keep := m.applied.union(m.pinned).union(m.owners.fieldsOf(func(other *owner) bool { return !other.isEarlier() }))
	managers := map[string][]string{}
	for _, other := range m.owners.others {
		if other.isEarlier() {
			for _, path := range differingPaths(m, target, without(target, other.removable().abandoned(keep))) {
				managers[path] = append(managers[path], strconv.Quote(other.manager()))
			}
		}
	}
	for _, path := range paths {
		reason := "it comes from an earlier version of the object"
		if names := slices.Compact(managers[path]); len(names) > 0 {
			reason = "set by " + strings.Join(names, " and ")
		}
		leftovers = append(leftovers, Leftover{Path: path, Reason: reason + advice})
	}
	return leftovers
}

// lastingLeftovers lists what not even --take-over puts right in obj, a version of the merger's object.
func (r *run) lastingLeftovers(it *item, m *merger, obj *object) (leftovers []Leftover) {
	add := func(fields fieldSet, reason string) {
		for _, path := range m.uncontrolledPaths(fields) {
			leftovers = append(leftovers, Leftover{Path: path, Reason: reason})
		}
	}
	if fixed := fixedAtCreation(m.live, m.body); fixed != nil {
		add(fixed, "it cannot be changed in place"+r.opts.advice(ReasonImmutable, it.change.Object))
	}
	if it.key.kind == kindPod {
		add(stalePullPolicies(mapAt(obj.Object, "spec"), mapAt(m.body.Object, "spec"), true).under("spec"),
			"a Pod keeps the one it was created with")
	}
	count := valueAt(obj.Object, "spec", "replicas")
	if podSpecPath(it.key.kind) != nil && count != nil && count != int64(1) &&
		leavesReplicas(m.body) && !r.autoscaled()[it.key] {
		add(fieldAt("spec", "replicas"),
			fmt.Sprintf("the count of %v is left to whoever scales it; set replicas to change it", count))
	}
	return leftovers
}

func leavesReplicas(body *object) bool {
	return body.Object["spec"] != nil && valueAt(body.Object, "spec", "replicas") == nil
}

// scaleTargets returns the workloads that the autoscalers among items scale.
func scaleTargets(items []*item) map[key]bool {
	targets := map[key]bool{}
	for _, it := range items {
		if ref := mapAt(it.source.Object, "spec", "scaleTargetRef"); ref != nil {
			kind := kindDeployment // as KEDA has it
			if text(ref, "kind") != "" {
				kind = kindOf(&object{Object: ref})
			}
			targets[key{kind, it.key.namespace, text(ref, "name")}] = true
		}
	}
	return targets
}

// needsRecreation returns a leftover that only a new object would be rid of, if there is one.
func (m *merger) needsRecreation() (path string, needed bool) {
	if paths := m.uncontrolledPaths(fixedAtCreation(m.live, m.body)); len(paths) > 0 {
		return paths[0], true
	}
	return "", false
}

// uncontrolledPaths returns the paths of those fields that no controller owns.
func (m *merger) uncontrolledPaths(fields fieldSet) []string {
	if fields == nil {
		return nil
	}
	return fields.outside(m.owners.fieldsOf(hasRole(roleController))).paths("")
}

// blamesLeftovers reports whether the server would take an update that it has refused,
// but for the fields of earlier tools.
func (r *run) blamesLeftovers(ctx context.Context, it *item, m *merger) bool {
	fresh := m.takenOver().target()
	if m.takeOver || sameJSON(fresh.Object, m.target().Object) {
		return false
	}
	_, err := r.rewrite(ctx, it.ref(), m.live, fresh, r.quietOptions(it))
	return err == nil
}

// leftoverNote sums up an object's leftovers.
func leftoverNote(leftovers []Leftover) string {
	switch len(leftovers) {
	case 0:
		return ""
	case 1:
		return "1 field stays that a fresh install would not have"
	}
	return fmt.Sprintf("%d fields stay that a fresh install would not have", len(leftovers))
}
