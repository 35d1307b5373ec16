package apply

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// clientSide updates one existing object by a three-way merge
// of what was last applied, what is wanted and what is live.
type clientSide struct {
	*run
	it     *item
	merger *merger
	target *object // set by preview
}

func (c *clientSide) preview(ctx context.Context) (after *object, err error) {
	c.target, after, err = findValidTarget(c.merger, func(target *object) (*object, error) {
		return c.send(ctx, target, true)
	})
	return after, err
}

func (c *clientSide) checkConflicts(_, _ *object) error { return nil }

func (c *clientSide) changesRecords(after *object) bool {
	return !sameBookkeeping(after, c.merger.live)
}

func (c *clientSide) write(ctx context.Context) (*object, error) {
	return c.send(ctx, c.target, false)
}

func (c *clientSide) send(ctx context.Context, target *object, dryRun bool) (*object, error) {
	live := c.merger.live
	return c.rewrite(ctx, c.it.ref(), live, inOneVersion(target, live), c.writeOptions(c.it, dryRun))
}

// inOneVersion records the owners of a custom object under its present API version, where their paths hold in live.
// The server drops all of managedFields when a patch sets a field that the version of one entry lacks.
func inOneVersion(obj, live *object) *object {
	if !kindOf(obj).isCustom() || len(managedFieldsOf(obj)) == 0 {
		return obj
	}
	var entries []any
	for _, entry := range managedFieldsOf(obj) {
		if entry["apiVersion"] != obj.GetAPIVersion() && holdsIn(parseFieldSet(mapAt(entry, "fieldsV1")), live) {
			entry = maps.Clone(entry)
			entry["apiVersion"] = obj.GetAPIVersion()
		}
		entries = append(entries, entry)
	}
	return withManagedFields(obj, entries)
}

// mergeIsNoOp reports whether neither a client-side apply nor --take-over would change the merger's object.
func mergeIsNoOp(m *merger) bool {
	target := m.target()
	return sameBookkeeping(target, m.live) && storedAlike(m.model.root, m.live, target) &&
		storedAlike(m.model.root, m.live, m.takenOver().target())
}

func lastAppliedText(obj *object) string {
	return text(obj.Object, "metadata", "annotations", lastAppliedAnnotation)
}

// lastApplied returns the normalised manifest in kubectl's annotation, or nil if there is none to read.
func lastApplied(live *object) *object {
	applied := &object{}
	if utiljson.Unmarshal([]byte(lastAppliedText(live)), &applied.Object) != nil || applied.Object == nil {
		return nil
	}
	version := cmp.Or(applied.GetAPIVersion(), live.GetAPIVersion())
	applied.SetGroupVersionKind(live.GroupVersionKind())
	normalize(applied, func() bool { return !kindOf(live).isCustom() })
	applied.SetAPIVersion(version)
	return applied
}

// recordLastApplied puts the manifest into body's annotation as kubectl would write it,
// so that each tool finds the other's work unchanged. live may be nil.
func recordLastApplied(body *object, it *item, live *object, opts *Options) error {
	written := editableCopy(it.source.Unstructured)
	written.SetNamespace(it.key.namespace)
	dropServerMetadata(written)
	if mapAt(written.Object, "metadata", "annotations") == nil {
		setAt(written.Object, map[string]any{}, "metadata", "annotations")
	}
	encoded, err := json.Marshal(written.Object)
	if err != nil {
		return fmt.Errorf("encode the last-applied annotation: %w", err)
	}
	record := string(encoded) + "\n"
	if live != nil && lastAppliedText(live) != record {
		if applied := lastApplied(live); applied != nil && sameJSON(applied.Object, it.desired.Object) {
			record = lastAppliedText(live) // another spelling of the same
		}
	}
	setAt(body.Object, record, "metadata", "annotations", lastAppliedAnnotation)
	if apivalidation.ValidateAnnotationsSize(body.GetAnnotations()) != nil {
		return fmt.Errorf("at %d KiB it is too big for the last-applied annotation, which holds %d KiB%s",
			len(record)>>10, apivalidation.TotalAnnotationSizeLimitB>>10, opts.advice(ReasonTooBig, it.change.Object))
	}
	return nil
}
