package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/addon/chart"
	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

// hookRunAnnotation names the run and the event for which the object of a hook was created.
const hookRunAnnotation = "pando.dev/hook-run"

// hookObjects creates, awaits and deletes the objects of hooks. They are not members of the release's set.
type hookObjects struct {
	client  *kube.Client
	options apply.Options
}

func outsideSet(options apply.Options) apply.Options {
	return apply.Options{
		Namespace: options.Namespace, FieldManager: options.FieldManager, ClientSide: options.ClientSide,
		Timeout: options.Timeout, OnProgress: options.OnProgress, Remedy: options.Remedy,
	}
}

func newHookObjects(client *kube.Client, options apply.Options) hookObjects {
	options = outsideSet(options)
	options.WaitForJobs, options.TakeOver = true, true
	return hookObjects{client, options}
}

func isWorkload(hook chart.Hook) bool {
	kind := hook.GroupVersionKind().GroupKind().String()
	return kind == "Job.batch" || kind == "Pod"
}

// live returns the object with the hook's name, or nil. It refuses one that no hook has made.
func (h hookObjects) live(ctx context.Context, hook chart.Hook) (*unstructured.Unstructured, error) {
	ref, err := h.ref(ctx, hook)
	if _, isUnknown := errors.AsType[*kube.UnknownError](err); isUnknown {
		return nil, nil // Its CRD may come with the chart.
	} else if err != nil {
		return nil, err
	}
	live, err := getIfExists(ctx, h.client, ref)
	if live != nil && live.GetAnnotations()[chart.HookAnnotation]+live.GetAnnotations()[hookRunAnnotation] == "" {
		return nil, &manifest.Error{Position: hook.Position, Err: fmt.Errorf(
			"%s %s exists and is not a hook, so this hook will not replace it; delete or rename it",
			hook.GetKind(), hook.GetName())}
	}
	return live, err
}

func (h hookObjects) ref(ctx context.Context, hook chart.Hook) (kube.Ref, error) {
	resource, err := h.client.ResolveKind(ctx, hook.GroupVersionKind())
	namespace := cmp.Or(hook.GetNamespace(), h.options.Namespace)
	return kube.Ref{Resource: resource, Namespace: namespace, Name: hook.GetName()}, err
}

// check validates the hooks of built-in kinds, and sees that none would replace another's object.
func (h hookObjects) check(ctx context.Context, hooks []chart.Hook) error {
	var builtIn []manifest.Object
	for _, hook := range hooks {
		if _, err := h.live(ctx, hook); err != nil {
			return err
		}
		if kube.IsBuiltInGroup(hook.GroupVersionKind().Group) {
			builtIn = append(builtIn, hook.Object)
		}
	}
	if len(builtIn) == 0 {
		return nil
	}
	// With a result, the errors are about the objects of an earlier run, which will have been deleted.
	if result, err := apply.New(h.client, h.options).Estimate(ctx, builtIn); result == nil {
		return err
	}
	return nil
}

func isOfThisRun(live *unstructured.Unstructured, hook chart.Hook) bool {
	return live != nil && live.GetAnnotations()[hookRunAnnotation] == hook.GetAnnotations()[hookRunAnnotation]
}

// run creates the hook's object, and waits until a Job or a Pod has succeeded.
// One that a killed run has started is waited for, and not started again.
func (h hookObjects) run(ctx context.Context, hook chart.Hook) error {
	live, err := h.live(ctx, hook)
	if err != nil {
		return err
	}
	resumes := isOfThisRun(live, hook) && !isFailed(live) && live.GetDeletionTimestamp() == nil
	if live != nil && !resumes && (isWorkload(hook) || hook.HasPolicy(chart.BeforeHookCreation)) {
		if err := h.delete(ctx, hook); err != nil {
			return err
		}
	}
	if resumes && isWorkload(hook) { // It cannot be applied again: it may have a random value, and is immutable.
		return h.awaitSuccess(ctx, hook)
	}
	applier := apply.New(h.client, h.options)
	result, err := applier.Apply(ctx, []manifest.Object{hook.Object})
	switch {
	case err != nil || !isWorkload(hook):
		return err
	case hook.GetKind() == "Job":
		return applier.Wait(ctx, result) // It also says why a Job's pods do not start.
	}
	return h.awaitSuccess(ctx, hook)
}

// awaitSuccess watches a Job or a Pod until it has finished.
func (h hookObjects) awaitSuccess(ctx context.Context, hook chart.Hook) error {
	ref, err := h.ref(ctx, hook)
	if err != nil {
		return err
	}
	timeout := cmp.Or(h.options.Timeout, 5*time.Minute)
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	id := apply.ObjectID{Kind: hook.GetKind(), Namespace: ref.Namespace, Name: ref.Name}
	byName := fields.OneTermEqualSelector("metadata.name", ref.Name).String()
	exists := false
	options := kube.ListOptions{Namespace: ref.Namespace, FieldSelector: byName}
	for event, err := range h.client.Watch(bounded, ref.Resource, options) {
		switch {
		case err != nil && ctx.Err() == nil && bounded.Err() != nil:
			return fmt.Errorf("%s has not finished after %s", id, timeout)
		case err != nil:
			return fmt.Errorf("wait for %s: %w", id, err)
		case event.Object != nil && hasState(event.Object, "Complete", "Succeeded"):
			return nil
		case event.Object != nil && isFailed(event.Object):
			return fmt.Errorf("%s has failed; see its logs", id)
		case event.Type == kube.Deleted, event.Type == kube.Synced && !exists:
			return fmt.Errorf("%s was deleted before it had finished", id)
		}
		exists = true
	}
	return ctx.Err()
}

func isFailed(live *unstructured.Unstructured) bool {
	// A Job has the condition FailureTarget while its last pods end.
	return hasState(live, "Failed", "Failed") || hasState(live, "FailureTarget", "Failed")
}

// hasState reports whether a Job has a condition, or a Pod is in a phase.
func hasState(live *unstructured.Unstructured, jobCondition, podPhase string) bool {
	phase, _, _ := unstructured.NestedString(live.Object, "status", "phase")
	conditions, _, _ := unstructured.NestedSlice(live.Object, "status", "conditions")
	return phase == podPhase || slices.ContainsFunc(conditions, func(entry any) bool {
		condition, _ := entry.(map[string]any)
		return condition["type"] == jobCondition && condition["status"] == "True"
	})
}

func (h hookObjects) hasFailed(ctx context.Context, hook chart.Hook) bool {
	live, err := h.live(ctx, hook)
	return err == nil && (live == nil || isFailed(live))
}

// deleteOwn deletes the hook's object if this run created it for this event.
func (h hookObjects) deleteOwn(ctx context.Context, hook chart.Hook) error {
	live, err := h.live(ctx, hook)
	if err != nil || !isOfThisRun(live, hook) {
		return err
	}
	return h.delete(ctx, hook)
}

func (h hookObjects) delete(ctx context.Context, hook chart.Hook) error {
	applier := apply.New(h.client, h.options)
	result, err := applier.Delete(ctx, []manifest.Object{hook.Object})
	if err != nil {
		return err
	}
	return applier.Wait(ctx, result)
}
