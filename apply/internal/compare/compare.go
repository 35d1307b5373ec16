// Package compare builds the body to apply for an item, and compares it with the live object. It sends only reads
// and dry runs.
package compare

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"

	"github.com/pando-k8s/pando/apply/internal/applyset"
	"github.com/pando-k8s/pando/apply/internal/fieldset"
	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/merge"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/plan"
	"github.com/pando-k8s/pando/apply/internal/send"
)

// Comparer compares the items of a run with their live objects.
type Comparer struct {
	*plan.Env
	sender send.Sender
	set    *applyset.Set // nil without Options.ApplySet
	// autoscaled returns the workloads that an autoscaler of the input scales.
	autoscaled func() map[meta.Key]bool
}

// New returns the comparer of a run. set may be nil.
func New(e *plan.Env, in *plan.Input, set *applyset.Set) *Comparer {
	autoscaled := sync.OnceValue(func() map[meta.Key]bool { return scaleTargets(in.Items) })
	return &Comparer{Env: e, sender: send.New(e), set: set, autoscaled: autoscaled}
}

// ProveUnchanged decides that an item is unchanged without a request about its object. False means only "not
// proven".
func (c *Comparer) ProveUnchanged(ctx context.Context, it *plan.Item, live *meta.Object) bool {
	if live.GetDeletionTimestamp() != nil || c.set.OtherSetOf(live) != "" {
		return false
	}
	var m *merge.Merger
	if c.Opts.ClientSide {
		var err error
		if m, err = c.MergerFor(ctx, it, live); err != nil || !m.IsNoOp() {
			return false
		}
	} else if m = merge.ProveApplied(it.Desired, c.Body(it, live), live, c.Opts.MergeOptions()); m == nil {
		return false
	}
	if c.Opts.Recreate {
		if _, needed := m.NeedsRecreation(); needed {
			return false
		}
	}
	it.SetOutcome(plan.Unchanged, live)
	it.SetLeftovers(c.permanentLeftovers(it, m, live))
	return true
}

// Body returns the desired object with the labels of this applier and its set, and without the placeholders that
// are filled in. A member that is applied with no set stays a member. live may be nil.
func (c *Comparer) Body(it *plan.Item, live *meta.Object) *meta.Object {
	body := meta.EditableCopy(it.Desired)
	if live != nil {
		body = fieldset.Without(body, merge.FilledPlaceholders(live, it.Desired, c.Opts.MergeOptions()))
		if creator := meta.AdoptedFrom(live); creator != "" && !c.Opts.TakeOver {
			jsontree.Set(body.Object, creator, "metadata", "annotations", meta.AdoptedAnnotation)
		}
	}
	if !c.Opts.ClientSide {
		jsontree.Set(body.Object, "true", "metadata", "labels", meta.ManagedLabel)
	}
	if c.set != nil {
		jsontree.Set(body.Object, c.set.ID, "metadata", "labels", meta.PartOfLabel)
	} else if live != nil && meta.SetOf(live) != "" {
		jsontree.Set(body.Object, meta.SetOf(live), "metadata", "labels", meta.PartOfLabel)
	}
	return body
}

// MergerFor returns the merger of an item and its live object.
func (c *Comparer) MergerFor(ctx context.Context, it *plan.Item, live *meta.Object) (*merge.Merger, error) {
	kind, err := it.Model(ctx, c.Schemas)
	if err != nil {
		return nil, err
	}
	body := c.Body(it, live)
	if c.Opts.ClientSide {
		if !kind.Root.IsKnown() && !it.Key.Kind.IsCustom() {
			return nil, errors.New("the server shows no schema for this kind, which a client-side merge needs; " +
				"apply server-side")
		}
		if err := RecordLastApplied(body, it, live, &c.Opts); err != nil {
			return nil, err
		}
	}
	m := merge.New(kind, live, body, c.Opts.MergeOptions())
	m.KeepFilled(merge.FilledPlaceholders(live, it.Desired, c.Opts.MergeOptions()))
	if c.dropsReplicas(ctx, it, live) {
		m.Release(fieldset.Of("spec", "replicas"))
	}
	m.NoteAdoption()
	return m, nil
}

// dropsReplicas reports whether the manifest leaves the count to whoever scales the object.
func (c *Comparer) dropsReplicas(ctx context.Context, it *plan.Item, live *meta.Object) bool {
	wanted := jsontree.Get(it.Desired.Object, "spec", "replicas")
	if wanted != nil || jsontree.Get(live.Object, "spec", "replicas") == nil {
		return false
	}
	_, err := c.Client.Subresource(ctx, it.Resource, "scale")
	return err == nil
}

// RecordLastApplied puts the manifest into body's annotation as kubectl would write it,
// so that each tool finds the other's work unchanged. live may be nil.
func RecordLastApplied(body *meta.Object, it *plan.Item, live *meta.Object, opts *plan.Options) error {
	written := meta.EditableCopy(it.Source.Unstructured)
	written.SetNamespace(it.Key.Namespace)
	meta.DropServerMetadata(written)
	if jsontree.Map(written.Object, "metadata", "annotations") == nil {
		jsontree.Set(written.Object, map[string]any{}, "metadata", "annotations")
	}
	encoded, err := json.Marshal(written.Object)
	if err != nil {
		return fmt.Errorf("encode the last-applied annotation: %w", err)
	}
	record := string(encoded) + "\n"
	if live != nil && meta.LastApplied(live) != record {
		if applied := merge.LastApplied(live); applied != nil && jsontree.Equal(applied.Object, it.Desired.Object) {
			record = meta.LastApplied(live) // it is the same manifest, formatted differently
		}
	}
	jsontree.Set(body.Object, record, "metadata", "annotations", meta.LastAppliedAnnotation)
	if apivalidation.ValidateAnnotationsSize(body.GetAnnotations()) != nil {
		return fmt.Errorf("at %d KiB it is too big for the last-applied annotation, which holds %d KiB%s",
			len(record)>>10, apivalidation.TotalAnnotationSizeLimitB>>10,
			opts.Advice(plan.ReasonTooBig, it.Change.Object))
	}
	return nil
}
