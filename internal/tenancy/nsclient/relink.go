package nsclient

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/tenancy"
	"github.com/pando-k8s/pando/kube"
)

const (
	fieldManager = "pando-ns"
	// annotationMovedFrom is on a namespace from when it leaves a parent until the SubNamespace there is deleted,
	// so that a run which was interrupted in between can be finished.
	annotationMovedFrom = "pando.dev/moved-from"
)

// position is the three labels that say where a namespace is. An empty one is absent.
type position struct{ parent, template, kind string }

func positionOf(ns *tenancy.Namespace) position {
	return position{ns.Parent(), ns.Template(), ns.Type()}
}

func (p position) labels() map[string]string {
	return map[string]string{v2.LabelParent: p.parent, v2.LabelTemplate: p.template, v2.LabelType: p.kind}
}

// relink plans to give a namespace another position.
// The new SubNamespace is created first and the old one deleted last,
// so the namespace always has one, and deleting the old one does not delete the namespace.
func (c *Client) relink(
	ctx context.Context, name, summary string, to func(current position) (position, error),
) (*Plan, error) {
	ns, v, rules, err := c.readAround(ctx, name)
	if err != nil {
		return nil, err
	}
	if ns.Terminating {
		return nil, fmt.Errorf("namespace %s is being deleted", name)
	}
	current := positionOf(ns)
	target, err := to(current)
	if err != nil {
		return nil, err
	}
	plan := &Plan{}
	// An earlier run may have been interrupted after it changed the label.
	left := ns.Annotations[annotationMovedFrom]
	if left != "" && left != current.parent && left != target.parent {
		plan.add(func(ctx context.Context) error { return c.deleteSubNamespace(ctx, left, name) })
	}
	var warnings []string
	if target != current {
		dryRun := kube.WriteOptions{DryRun: true, OnWarning: func(text string) { warnings = append(warnings, text) }}
		if err := c.relabel(ctx, name, current, target, dryRun); err != nil {
			return nil, err
		}
	}
	spec, err := c.planSubNamespace(ctx, plan, name, current.parent, target.parent)
	if err != nil {
		return nil, err
	}
	if target != current {
		opts := kube.WriteOptions{}
		if len(warnings) > 0 {
			opts.OnWarning = func(string) {} // the preview has shown them
		}
		plan.add(func(ctx context.Context) error { return c.relabel(ctx, name, current, target, opts) })
	}
	leaves := current.parent != "" && current.parent != target.parent
	if leaves {
		plan.add(func(ctx context.Context) error { return c.deleteSubNamespace(ctx, current.parent, name) })
	}
	if leaves || left != "" {
		plan.add(func(ctx context.Context) error { return c.clearMovedFrom(ctx, name) })
	}

	moved := withPosition(ns, target)
	v.Add(moved)
	if err := c.readAncestors(ctx, v, moved.Upstream()); err != nil {
		return nil, err
	}
	plan.Preview, err = c.preview(ctx, v, rules, moved, spec)
	plan.Summary, plan.Warnings = summary, slices.Compact(warnings)
	plan.pending = func(ctx context.Context) (string, error) { return c.pendingIn(ctx, name, spec) }
	return plan, err
}

func withPosition(ns *tenancy.Namespace, target position) *tenancy.Namespace {
	moved, labels := ns.DeepCopy(), target.labels()
	for key, value := range labels {
		if value == "" {
			delete(labels, key)
		}
	}
	moved.Labels = tenancy.Overlay(ns.Labels, sortedKeys(target.labels()), labels)
	return moved
}

// planSubNamespace has the plan create the SubNamespace in the new parent, if there is none,
// with the spec of the old one and the time that it has left.
func (c *Client) planSubNamespace(
	ctx context.Context, plan *Plan, name, oldParent, parent string,
) (*v2.SubNamespaceSpec, error) {
	if parent == "" {
		return nil, nil
	}
	sub, err := c.subNamespace(ctx, parent, name)
	if err != nil {
		return nil, err
	}
	if sub != nil {
		if sub.DeletionTimestamp != nil {
			return nil, fmt.Errorf("SubNamespace %s/%s is being deleted, and would take the namespace along; "+
				"try again once it is gone", parent, name)
		}
		return &sub.Spec, nil
	}
	request := Request{}
	if oldParent != "" {
		if sub, err = c.subNamespace(ctx, oldParent, name); err != nil {
			return nil, err
		} else if sub != nil {
			if request, err = requestLike(sub); err != nil {
				return nil, err
			}
		}
	}
	plan.add(func(ctx context.Context) error { return c.createSubNamespace(ctx, parent, name, request, false) })
	return &request.Spec, c.createSubNamespace(ctx, parent, name, request, true)
}

// metadataPatch is a merge patch in which nil removes a key.
type metadataPatch struct {
	ResourceVersion string             `json:"resourceVersion,omitempty"`
	Labels          map[string]*string `json:"labels,omitempty"`
	Annotations     map[string]*string `json:"annotations,omitempty"`
}

func (c *Client) patch(ctx context.Context, name string, metadata metadataPatch, opts kube.WriteOptions) error {
	patch, err := json.Marshal(map[string]metadataPatch{"metadata": metadata})
	if err == nil {
		opts.FieldManager = fieldManager
		_, err = c.kube.Patch(ctx, namespaceRef(name), types.MergePatchType, patch, opts)
	}
	return err
}

// relabel fails if the namespace is no longer where the preview found it.
func (c *Client) relabel(ctx context.Context, name string, from, to position, opts kube.WriteOptions) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		ns, err := c.namespace(ctx, name)
		if err != nil || positionOf(ns) == to {
			return err
		}
		if positionOf(ns) != from {
			return fmt.Errorf("somebody else has just changed the place of %s; run the command again", name)
		}
		patch := metadataPatch{ResourceVersion: ns.ResourceVersion, Labels: map[string]*string{}}
		for key, value := range to.labels() {
			if patch.Labels[key] = nil; value != "" {
				patch.Labels[key] = &value
			}
		}
		if from.parent != "" && from.parent != to.parent {
			patch.Annotations = map[string]*string{annotationMovedFrom: &from.parent}
		}
		return c.patch(ctx, name, patch, opts)
	})
}

func (c *Client) clearMovedFrom(ctx context.Context, name string) error {
	patch := metadataPatch{Annotations: map[string]*string{annotationMovedFrom: nil}}
	err := c.patch(ctx, name, patch, kube.WriteOptions{})
	if apierrors.IsForbidden(err) {
		return nil // the user's access came from the old parent, and the annotation is harmless
	}
	return err
}

// pendingIn names one thing that a namespace, or one below it, has yet to gain or lose.
func (c *Client) pendingIn(ctx context.Context, name string, spec *v2.SubNamespaceSpec) (string, error) {
	ns, v, rules, err := c.readAround(ctx, name)
	if err != nil {
		return "", ignoreInvisible(err)
	}
	if ns.Parent() != "" {
		// Until the operator has seen the new label, the new SubNamespace reports a conflict.
		pending, err := c.pendingSubNamespace(ctx, ns.Parent(), name, v2.ReasonConflict)
		if pending != "" || err != nil {
			return pending, err
		}
	}
	// An operator of an earlier release writes no tree labels.
	for _, below := range subtree(v, ns) {
		want := rules.TreeLabels(v.lineage(below))
		current := tenancy.Metadata{Labels: want}.SatisfiedBy(below.Metadata, tenancy.Keys{})
		labelled := below.Labels[v2.TreeLabel(below.Name)] != ""
		if labelled && !below.Terminating && (!current || len(rules.StaleTreeLabels(below, want)) > 0) {
			return below.Name + " does not have its new tree labels yet", nil
		}
	}
	preview, err := c.preview(ctx, v, rules, ns, spec)
	i := slices.IndexFunc(preview.Effects, func(e Effect) bool { return e.Change == Gained || e.Change == Lost })
	if i >= 0 {
		e := preview.Effects[i]
		return fmt.Sprintf("%s has not yet %s %s %s", e.Namespace, e.Change, e.Kind, e.Name), nil
	}
	return "", err
}
