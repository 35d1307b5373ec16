package nsclient

import (
	"context"
	"slices"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/tenancy"
)

// Change is what happens to an object, a label or an annotation.
type Change string

// The changes.
const (
	Gained  Change = "gained"
	Lost    Change = "lost"
	Changed Change = "changed"
	// Replaced is for a namespace's own object that a copy takes the place of.
	Replaced Change = "replaced"
	// Blocked is for a copy that conflicts with the namespace's own object, or that cannot be made.
	Blocked Change = "blocked"
)

// Effect is one consequence of a command.
type Effect struct {
	Namespace string `json:"namespace"`
	Change    Change `json:"change"`
	// Kind is an object's, or "label" or "annotation".
	Kind string `json:"kind"`
	// Name is an object's, or key=value.
	Name string `json:"name"`
}

// Preview is what a command does.
type Preview struct {
	Summary string   `json:"summary"`
	Effects []Effect `json:"effects"`
	// Unseen lists the kinds that the user may not list everywhere, whose effects may therefore be missing.
	Unseen []string `json:"unseen,omitempty"`
}

// Loses reports whether anything is, or may be, lost or overwritten.
func (p *Preview) Loses() bool {
	loses := func(e Effect) bool { return e.Change != Gained && e.Change != Blocked }
	return len(p.Unseen) > 0 || slices.ContainsFunc(p.Effects, loses)
}

func (p *Preview) addUnseen(kind string) {
	if !slices.Contains(p.Unseen, kind) {
		p.Unseen = append(p.Unseen, kind)
	}
}

// preview runs the operator's own rules on ns and all below it, as the view has them.
func (c *Client) preview(
	ctx context.Context, v *view, rules *tenancy.Rules, ns *tenancy.Namespace, spec *v2.SubNamespaceSpec,
) (Preview, error) {
	affected := append([]*tenancy.Namespace{ns}, tenancy.Descendants(v, ns.Name)...)
	affected = slices.DeleteFunc(affected, func(ns *tenancy.Namespace) bool { return ns.Terminating })
	involved := affected
	above := v.Namespace(ns.Upstream())
	if above != nil {
		involved = append([]*tenancy.Namespace{above}, affected...)
	}
	resources, err := c.watchedResources(ctx, rules)
	if err != nil {
		return Preview{}, err
	}
	inventories, err := c.listObjects(ctx, rules, resources, involved, false)
	if err != nil {
		return Preview{}, err
	}

	preview, future := Preview{Effects: []Effect{}}, &view{}
	if above != nil {
		future.Add(above)
	}
	for _, each := range affected {
		if sub := v.subNamespaceOf(each); each != ns {
			if spec = nil; sub != nil {
				spec = &sub.Spec
			}
		}
		if each.Upstream() == "" || future.Namespace(each.Upstream()) != nil {
			each = preview.addKeyEffects(each, rules.Inherit(each, future.Namespace(each.Upstream()), spec))
		} else {
			preview.addUnseen("label")
		}
		future.Add(each)
		lineage := future.lineage(each)
		for _, inv := range inventories {
			inv.top = ns.Upstream()
			unreadable := func(ns *tenancy.Namespace) bool { return !inv.readable(ns.Name) }
			if inv.top != "" && above == nil || slices.ContainsFunc(lineage, unreadable) {
				preview.addUnseen(inv.kind.Kind)
				continue
			}
			preview.addObjectEffects(rules.Plan(inv.kind, lineage, inv))
		}
	}
	return preview, nil
}

// addKeyEffects returns ns as it will be once the operator has applied want.
func (p *Preview) addKeyEffects(ns *tenancy.Namespace, want tenancy.Metadata) *tenancy.Namespace {
	after := ns.DeepCopy()
	after.Labels = tenancy.Overlay(ns.Labels, ns.Applied.Labels, want.Labels)
	after.Annotations = tenancy.Overlay(ns.Annotations, ns.Applied.Annotations, want.Annotations)
	compare := func(kind string, before, after map[string]string) {
		for _, key := range sortedKeys(after) {
			if old, had := before[key]; !had {
				p.Effects = append(p.Effects, Effect{ns.Name, Gained, kind, key + "=" + after[key]})
			} else if old != after[key] {
				p.Effects = append(p.Effects, Effect{ns.Name, Changed, kind, key + "=" + after[key]})
			}
		}
		for _, key := range sortedKeys(before) {
			if _, stays := after[key]; !stays {
				p.Effects = append(p.Effects, Effect{ns.Name, Lost, kind, key + "=" + before[key]})
			}
		}
	}
	compare("label", ns.Labels, after.Labels)
	compare("annotation", ns.Annotations, after.Annotations)
	return after
}

func (p *Preview) addObjectEffects(steps []tenancy.Step) {
	for _, step := range steps {
		var change Change
		_, blocked := step.Problem()
		switch action := step.Action; {
		case action == tenancy.Create:
			change = Gained
		case action == tenancy.Delete:
			change = Lost
		case blocked:
			change = Blocked
		case action == tenancy.Update && !step.Live.Synced:
			change = Replaced
		case action == tenancy.Update && step.ChangesContent():
			change = Changed
		default:
			continue
		}
		p.Effects = append(p.Effects, Effect{step.Namespace, change, step.Kind.Kind, step.Name})
	}
}
