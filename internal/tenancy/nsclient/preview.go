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
	// Warnings are the server's about a change of place, such as a quota that it exceeds.
	Warnings []string `json:"warnings,omitempty"`
}

// Loses reports whether anything is, or may be, lost or overwritten, or the server has warned.
func (p *Preview) Loses() bool {
	loses := func(e Effect) bool { return e.Change != Gained && e.Change != Blocked }
	return len(p.Unseen)+len(p.Warnings) > 0 || slices.ContainsFunc(p.Effects, loses)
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
	above := v.lineage(ns)
	above = above[:len(above)-1]
	resources, err := c.watchedResources(ctx, rules)
	if err != nil {
		return Preview{}, err
	}
	inventories, err := c.listObjects(ctx, rules, resources, slices.Concat(above, affected), false)
	if err != nil {
		return Preview{}, err
	}
	specs := func(each *tenancy.Namespace) *v2.SubNamespaceSpec {
		if each == ns {
			return spec
		}
		return v.specOf(each)
	}
	// The labels above are taken as they are, from the nearest namespace that hands all of its own down.
	settled := max(len(above)-1, 0)
	for settled > 0 && above[settled].Grants().LabelExceptions != "" {
		settled--
	}

	preview := Preview{Effects: []Effect{}}
	if ns.Upstream() != "" && len(above) == 0 {
		preview.addUnseen("label")
	}
	for _, each := range affected {
		lineage := v.lineage(each)
		resolved, _ := rules.Resolve(lineage[settled:], specs)
		lineage = append(lineage[:settled], resolved...)
		preview.addKeyEffects(rules, each, lineage[len(lineage)-1])
		for _, inv := range inventories {
			inv, visible := inv.visiblePart(lineage)
			unread := len(lineage) - len(visible)
			if unread > max(len(above)-1, 0) || inv.top == ns.Name {
				preview.addUnseen(inv.kind.Kind)
				continue
			}
			preview.addObjectEffects(inv, rules.Plan(inv.kind, visible, inv))
		}
	}
	return preview, nil
}

// addKeyEffects leaves out the tree labels, which like the parent label only say where a namespace is.
func (p *Preview) addKeyEffects(rules *tenancy.Rules, ns, after *tenancy.Namespace) {
	withoutTree := func(ns *tenancy.Namespace) map[string]string {
		return tenancy.Overlay(ns.Labels, rules.StaleTreeLabels(ns, nil), nil)
	}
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
	compare("label", withoutTree(ns), withoutTree(after))
	compare("annotation", ns.Annotations, after.Annotations)
}

func (p *Preview) addObjectEffects(inv inventory, steps []tenancy.Step) {
	for _, step := range steps {
		var change Change
		_, blocked := step.Problem()
		switch action := step.Action; {
		case inv.maySkipTop(step):
			p.addUnseen(step.Kind.Kind)
			continue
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
