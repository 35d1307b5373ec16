package module

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pando-k8s/pando/internal/text/fastjson"
	"github.com/pando-k8s/pando/internal/text/pyjson"
	"github.com/pando-k8s/pando/kube"
)

// ensure creates or changes the object of one definition, and waits for it.
func (r *runner) ensure(ctx context.Context, it *item) (*result, error) {
	if !r.selects(it.definition) {
		return &result{Result: object{}, Msg: fmt.Sprintf(
			"resource 'kind=%s,name=%s,namespace=%s' filtered by label_selectors.",
			it.ref.Resource.Kind, it.ref.Name, cmp.Or(wrap(it.definition).GetNamespace(), "None"))}, nil
	}
	if it.ref.Resource.Namespaced && it.ref.Namespace == "" && r.State != statePatched {
		return nil,
			fmt.Errorf("Failed to create object: %s: Namespace is required, as a parameter or in the definition",
				nameOf(it.ref))
	}
	live, err := r.live(ctx, it)
	if err != nil {
		return nil, err
	}
	if live == nil && r.State == statePatched {
		warning := nameOf(it.ref) + " was not found, and state patched creates nothing"
		r.task.warn(warning)
		return &result{Result: object{}, Warnings: []string{warning}}, nil
	}
	method, after, err := r.write(ctx, it, live)
	if live == nil && it.ref.Name != "" && apierrors.IsAlreadyExists(err) {
		// Another host of the play, or a controller, was faster.
		if live, _ = r.task.get(ctx, it.ref); live != nil {
			r.task.keepSecret(it.ref.Resource, live)
			method, after, err = r.write(ctx, it, live)
		}
	}
	if err != nil {
		verb := cmp.Or(map[string]string{"update": "patch"}[method], method)
		return nil, fmt.Errorf("Failed to %s object: %s: %w", verb, nameOf(it.ref), err)
	}
	return r.finish(ctx, it, &result{Method: method}, live, after.Object)
}

// selects reports whether label_selectors let a definition pass. One without labels never does.
func (r *runner) selects(definition object) bool {
	set := wrap(definition).GetLabels()
	return len(r.LabelSelectors) == 0 || set != nil && r.selector.Matches(labels.Set(set))
}

func (r *runner) finish(ctx context.Context, it *item, res *result, before, after object) (*result, error) {
	ref, ready := refTo(it.ref.Resource, after), true
	if r.Wait && !r.task.CheckMode {
		w, err := r.untilReady(ctx, r.task, ref)
		if err != nil {
			return nil, err
		}
		after, res.Duration, ready = w.last(), w.seconds, w.met
	}
	res.Result = after
	r.task.compare(res, before, after)
	if !ready {
		return nil, r.timedOut(ref, r.goal(), res)
	}
	return res, nil
}

func (r *runner) timedOut(ref kube.Ref, goal string, partial *result) error {
	return failure{fmt.Errorf("%q %q: Timed out waiting on resource: it is not %s after %d s",
		ref.Resource.Kind, ref.Name, goal, r.WaitTimeout), partial}
}

func (r *runner) write(ctx context.Context, it *item, live object) (string, *unstructured.Unstructured, error) {
	opts := r.task.writeOptions()
	opts.Strict = r.Validate.FailOnError && (r.Validate.Strict == nil || *r.Validate.Strict)
	client, body := r.task.client, wrap(it.definition)
	switch {
	case r.Apply && r.ServerSideApply != nil:
		opts.FieldManager, opts.Force = r.ServerSideApply.FieldManager, r.ServerSideApply.ForceConflicts
		after, err := client.Apply(ctx, it.ref, body, opts)
		return "apply", after, err
	case r.Apply:
		after, err := r.applyClientSide(ctx, it, live, opts)
		return "apply", after, err
	case live == nil:
		after, err := client.Create(ctx, it.ref, body, opts)
		return "create", after, err
	case r.Force:
		after, err := client.Update(ctx, it.ref, body, opts)
		return "replace", after, err
	}
	after, err := r.update(ctx, it, live, opts)
	return "update", after, err
}

// update tries each type of patch until the server accepts one.
func (r *runner) update(
	ctx context.Context, it *item, live object, opts kube.WriteOptions,
) (after *unstructured.Unstructured, err error) {
	var patchTypes []types.PatchType
	for _, name := range r.MergeType {
		if name == "json" {
			r.task.warn("merge_type json is taken for strategic-merge; for a JSON patch, use k8s_json_patch")
			name = "strategic-merge"
		}
		patchTypes = append(patchTypes, types.PatchType("application/"+name+"-patch+json"))
	}
	if len(patchTypes) == 0 {
		patchTypes = []types.PatchType{types.StrategicMergePatchType, types.MergePatchType}
	}
	accepted := kube.IsBuiltInGroup(it.ref.Resource.Group) || slices.Contains(patchTypes, types.MergePatchType)
	if accepted && changesNothing(live, it.definition, patchTypes[0] == types.StrategicMergePatchType) {
		return wrap(live), nil
	}
	for _, patchType := range patchTypes {
		if after, err = r.patch(ctx, it.ref, patchType, it.definition, opts); err == nil {
			break
		}
	}
	return after, err
}

// applyClientSide merges three ways. It writes kubectl's annotation byte for byte as kubernetes.core does, so that a
// playbook's first run here changes nothing. The merge of `pando apply --client-side` would rewrite it.
func (r *runner) applyClientSide(
	ctx context.Context, it *item, live object, opts kube.WriteOptions,
) (*unstructured.Unstructured, error) {
	if it.ref.Name == "" {
		return nil, require(map[string]bool{"name": false})
	}
	record, err := pyjson.Marshal(it.definition)
	if err != nil {
		return nil, err
	}
	wanted := wrap(it.definition).DeepCopy()
	if field(wanted.Object, "metadata", "annotations") == nil {
		wanted.SetAnnotations(map[string]string{})
	}
	err = unstructured.SetNestedField(wanted.Object, record, "metadata", "annotations",
		corev1.LastAppliedConfigAnnotation)
	if err != nil {
		return nil, err
	}
	if live == nil {
		return r.task.client.Create(ctx, it.ref, wanted, opts)
	}
	patch := wanted.Object
	if last, ok := fastjson.Object([]byte(wrap(live).GetAnnotations()[corev1.LastAppliedConfigAnnotation])); ok {
		r.task.keepSecret(it.ref.Resource, last)
		patch = mergePatch(live, threeWay(it.ref.Resource.Kind, last, wanted.Object, live))
	}
	if changesNothing(live, patch, false) {
		return wrap(live), nil
	}
	return r.patch(ctx, it.ref, types.MergePatchType, patch, opts)
}

func (r *runner) patch(
	ctx context.Context, ref kube.Ref, patchType types.PatchType, patch object, opts kube.WriteOptions,
) (*unstructured.Unstructured, error) {
	data, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	return r.task.client.Patch(ctx, ref, patchType, data, opts)
}
