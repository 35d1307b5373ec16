package apply

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pando-k8s/pando/kube"
)

// A rewrite sends an object that was merged here, as a patch for the very version that was read. Client-side apply
// always works so, and server-side apply where the server's merge would fail or leave something behind.

// patchOperation is one step of a JSON patch which, unlike a merge patch, can store a null.
type patchOperation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

// patchBetween replaces the fields that differ. Each step holds for any version of the object,
// so that a stale patch is refused as a conflict.
func patchBetween(parent string, from, to map[string]any) (patch []patchOperation) {
	for _, name := range sortedKeys(to) {
		if before, exists := from[name]; parent == "" && name == "metadata" {
			patch = append(patch, patchBetween("/metadata", mapAt(before), mapAt(to[name]))...)
		} else if !exists || !sameJSON(before, to[name]) {
			patch = append(patch, patchOperation{"add", parent + "/" + pointerEscaper.Replace(name), to[name]})
		}
	}
	for _, name := range sortedKeys(from) {
		if _, stays := to[name]; !stays {
			path := parent + "/" + pointerEscaper.Replace(name)
			patch = append(patch, patchOperation{"add", path, ""}, patchOperation{Op: "remove", Path: path})
		}
	}
	return patch
}

// rewrite turns the object from into target, unless someone has changed it since it was read.
func (r *run) rewrite(
	ctx context.Context, ref kube.Ref, from, target *object, opts kube.WriteOptions,
) (*object, error) {
	pin := patchOperation{"replace", "/metadata/resourceVersion", from.GetResourceVersion()}
	patch, err := json.Marshal(append(patchBetween("", from.Object, target.Object), pin))
	if err != nil {
		return nil, fmt.Errorf("encode the patch: %w", err)
	}
	patched, err := r.client.Patch(ctx, ref, types.JSONPatchType, patch, opts)
	if opts.DryRun && passedUnseen(err) {
		return target, nil
	}
	return patched, err
}

// findValidTarget has try send the merger's target as a dry run, and relaxes a target that is invalid.
// It returns the last target and the server's answer to it.
func findValidTarget(m *merger, try func(target *object) (*object, error)) (target, after *object, err error) {
	target = m.target()
	after, err = try(target)
	if !apierrors.IsInvalid(err) {
		return target, after, err
	}
	for _, relax := range m.relaxations(err) {
		relax()
		if next := m.target(); !sameJSON(next.Object, target.Object) {
			target = next
			if after, err = try(target); !apierrors.IsInvalid(err) {
				break
			}
		}
	}
	return target, after, err
}

func withManagedFields(obj *object, entries []any) *object {
	edited := editableCopy(obj)
	setAt(edited.Object, entries, "metadata", "managedFields")
	return edited
}

// recordApplied ends a rewrite: what rewriteManager holds in written becomes ours, as if it had been applied.
// If the run ends before this, the next one finds a predecessor.
func (r *run) recordApplied(ctx context.Context, it *item, written *object, applied fieldSet) (*object, error) {
	for range attempts {
		owners := readOwnership(written, nil, r.opts.FieldManager)
		owners.dismiss(func(other *owner) bool { return other.manager() == rewriteManager })
		if !owners.edited && owners.ours.sameLeaves(applied) {
			return written, nil
		}
		target := withManagedFields(written, owners.entries(applied))
		recorded, err := r.rewrite(ctx, it.ref(), written, target, r.rewriteOptions(it, false))
		if !isStale(err) {
			return recorded, err
		}
		now, err := r.get(ctx, it.ref())
		if err != nil {
			return nil, err
		}
		if now == nil || now.GetUID() != written.GetUID() {
			break
		}
		written = now
	}
	return nil, errStale
}

func (r *run) rewriteOptions(it *item, dryRun bool) kube.WriteOptions {
	opts := r.writeOptions(it, dryRun)
	opts.FieldManager = rewriteManager
	return opts
}
