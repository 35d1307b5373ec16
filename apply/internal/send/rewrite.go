package send

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pando-k8s/pando/apply/internal/fieldset"
	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/merge"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/plan"
	"github.com/pando-k8s/pando/apply/internal/retry"
	"github.com/pando-k8s/pando/apply/internal/servererr"
	"github.com/pando-k8s/pando/kube"
)

// A rewrite sends an object that was merged locally, as a patch for exactly the version that was read. Client-side
// apply always works this way, and server-side apply does where the server's merge would fail or leave fields behind.

// patchOperation is one step of a JSON patch which, unlike a merge patch, can store a null.
type patchOperation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

// patchBetween replaces the fields that differ. Each step is valid for any version of the object, so that a stale
// patch is rejected as a conflict.
func patchBetween(parent string, from, to map[string]any) (patch []patchOperation) {
	for _, name := range jsontree.SortedKeys(to) {
		if before, exists := from[name]; parent == "" && name == "metadata" {
			patch = append(patch, patchBetween("/metadata", jsontree.Map(before), jsontree.Map(to[name]))...)
		} else if !exists || !jsontree.Equal(before, to[name]) {
			patch = append(patch, patchOperation{"add", parent + "/" + pointerEscaper.Replace(name), to[name]})
		}
	}
	for _, name := range jsontree.SortedKeys(from) {
		if _, stays := to[name]; !stays {
			path := parent + "/" + pointerEscaper.Replace(name)
			patch = append(patch, patchOperation{"add", path, ""}, patchOperation{Op: "remove", Path: path})
		}
	}
	return patch
}

// Rewrite turns the object from into target, unless someone has changed it since it was read.
func (s Sender) Rewrite(
	ctx context.Context, ref kube.Ref, from, target *meta.Object, opts kube.WriteOptions,
) (*meta.Object, error) {
	pin := patchOperation{"replace", "/metadata/resourceVersion", from.GetResourceVersion()}
	patch, err := json.Marshal(append(patchBetween("", from.Object, target.Object), pin))
	if err != nil {
		return nil, fmt.Errorf("encode the patch: %w", err)
	}
	patched, err := s.Client.Patch(ctx, ref, types.JSONPatchType, patch, opts)
	if opts.DryRun && servererr.IsUnencodedResult(err) {
		return target, nil
	}
	return patched, err
}

// RecordApplied finishes a rewrite: the fields that RewriteManager owns in written become ours, as if they had
// been applied. If the run ends before this, the next one takes them over as a predecessor's.
func (s Sender) RecordApplied(
	ctx context.Context, it *plan.Item, written *meta.Object, applied fieldset.Set,
) (*meta.Object, error) {
	for range retry.Attempts {
		target := merge.AsApplied(written, s.Opts.FieldManager, applied)
		if target == nil {
			return written, nil
		}
		recorded, err := s.Rewrite(ctx, it.Ref(), written, target, s.RewriteOptions(it, false))
		if !servererr.IsStale(err) {
			return recorded, err
		}
		now, err := s.Reader.Get(ctx, it.Ref())
		if err != nil {
			return nil, err
		}
		if now == nil || now.GetUID() != written.GetUID() {
			break
		}
		written = now
	}
	return nil, servererr.ErrStale
}
