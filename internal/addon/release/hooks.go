package release

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/addon/chart"
)

// hookRunner runs the hooks of one run, and notes in the release's record which events are done.
type hookRunner struct {
	release *Release
	objects hookObjects
	// deleteHooks are those of the charts that go. hooks serve all other events.
	hooks, deleteHooks []chart.Hook
	state              unfinishedRun
	ran                []HookRun
}

// newHookRunner resumes the unfinished run of the release if that has the same goal.
func newHookRunner(r *Release, hooks []chart.Hook, goal string) hookRunner {
	state := unfinishedRun{Goal: goal, ID: rand.String(5)}
	if unfinished := r.record.Unfinished; unfinished != nil && unfinished.Goal == goal {
		state = *unfinished
	}
	return hookRunner{release: r, objects: newHookObjects(r.client, r.options.Apply), hooks: hooks, state: state}
}

// declared returns the hooks of an event, in their order.
func (h hookRunner) declared(event chart.Event) []chart.Hook {
	if isDeleteEvent(event) {
		return chart.HooksAt(h.deleteHooks, event)
	}
	return chart.HooksAt(h.hooks, event)
}

func (h hookRunner) list(events ...chart.Event) (runs []HookRun) {
	for _, event := range events {
		for _, hook := range h.declared(event) {
			runs = append(runs, HookRun{event, apply.ObjectID{
				APIVersion: hook.GetAPIVersion(), Kind: hook.GetKind(), Namespace: hook.GetNamespace(),
				Name: hook.GetName() + hook.GetGenerateName(),
			}})
		}
	}
	return runs
}

// remaining lists the hooks of those events that are not done yet.
func (h hookRunner) remaining(events ...chart.Event) []HookRun {
	return slices.DeleteFunc(h.list(events...), func(run HookRun) bool {
		return slices.Contains(h.state.Done, run.Event)
	})
}

// at returns the hooks of an event as they are created in this run.
func (h hookRunner) at(event chart.Event) []chart.Hook {
	hooks := h.declared(event)
	for i, hook := range hooks {
		hook.Unstructured = withAnnotation(hook.Unstructured, hookRunAnnotation, h.state.ID+"/"+string(event))
		if hook.GetName() == "" { // A resumed run must find the object again.
			hook.SetName(hook.GetGenerateName() + h.state.ID)
			hook.SetGenerateName("")
		}
		if slices.Contains([]chart.Event{chart.PreDelete, chart.PostDelete, chart.PreRollback, chart.PostRollback},
			event) {
			// An Applier leaves such hooks out, since they must not run when rendered manifests are applied.
			unstructured.RemoveNestedField(hook.Object.Object, "metadata", "annotations", chart.HookAnnotation)
		}
		hooks[i] = hook
	}
	return hooks
}

// check finds what would stop a hook from being created.
func (h hookRunner) check(ctx context.Context, events ...chart.Event) error {
	var errs []error
	for _, event := range events {
		errs = append(errs, h.objects.check(ctx, h.at(event)))
	}
	return errors.Join(errs...)
}

// begin records that hooks are due, so that the next run does not skip them for want of a changed object.
func (h hookRunner) begin(ctx context.Context) error {
	h.release.record.Unfinished = &h.state
	return h.release.records.write(ctx, h.release.record)
}

// run takes events in their order, up to the first that fails.
func (h *hookRunner) run(ctx context.Context, events ...chart.Event) error {
	for _, event := range events {
		if err := h.runEvent(ctx, event); err != nil {
			return err
		}
	}
	return nil
}

// runEvent runs the hooks of an event one at a time, and then applies their delete policies.
func (h *hookRunner) runEvent(ctx context.Context, event chart.Event) error {
	hooks := h.at(event)
	if len(hooks) == 0 {
		return nil
	}
	for i, run := range h.remaining(event) {
		if onHook := h.release.options.OnHook; onHook != nil {
			onHook(run)
		}
		if err := h.objects.run(ctx, hooks[i]); err != nil {
			// One that merely takes too long stays, and the next run goes on waiting for it.
			if h.objects.hasFailed(ctx, hooks[i]) {
				err = errors.Join(err, h.deleteByPolicy(ctx, hooks[i:i+1], chart.HookFailed),
					h.deleteByPolicy(ctx, hooks[:i], chart.HookSucceeded))
			}
			return fmt.Errorf("%s hook: %w", event, err)
		}
		h.ran = append(h.ran, run)
	}
	if !slices.Contains(h.state.Done, event) {
		h.state.Done = append(h.state.Done, event)
		if err := h.begin(ctx); err != nil {
			return err
		}
	}
	return h.deleteByPolicy(ctx, hooks, chart.HookSucceeded)
}

func (h hookRunner) deleteByPolicy(ctx context.Context, hooks []chart.Hook, policy chart.DeletePolicy) error {
	for _, hook := range slices.Backward(hooks) {
		if hook.HasPolicy(policy) {
			if err := h.objects.deleteOwn(ctx, hook); err != nil {
				return err
			}
		}
	}
	return nil
}
