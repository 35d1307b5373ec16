package addons

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/addon/rollout"
	"github.com/pando-k8s/pando/internal/operator/conditions"
	"github.com/pando-k8s/pando/internal/operator/finalizers"
	"github.com/pando-k8s/pando/internal/operator/names"
	"github.com/pando-k8s/pando/internal/text/shorten"
)

var finalizer = finalizers.Finalizer{Name: names.AddonFinalizer, CRD: names.AddonCRD}

// addonState is what the controller remembers between reconciles. Losing it costs one more check of each cluster.
type addonState struct {
	uid     types.UID
	runs    runs
	sources loadedSources
	// refresh is set while expired sources are being read again.
	refresh chan loadedSources
}

func (c *Controller) reconcile(ctx context.Context, key client.ObjectKey) (reconcile.Result, error) {
	addon := c.addons.Get(key.Namespace, key.Name)
	state, namespace := c.track(key, addon)
	if addon == nil {
		return reconcile.Result{}, nil
	}
	err := c.reconcileAddon(ctx, addon, state, namespace)
	if errors.Is(err, errLoading) || apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		err = nil // a watch event will trigger the next reconcile
	}
	return reconcile.Result{}, err
}

// track creates an Addon's state and the cache of its namespace, or stops and drops them when addon is nil.
func (c *Controller) track(key client.ObjectKey, addon *v1alpha1.Addon) (*addonState, *namespaceCache) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if state := c.states[key]; state != nil && (addon == nil || addon.UID != state.uid) {
		state.runs.cancelExcept(nil)
		delete(c.states, key)
	}
	if addon == nil {
		if namespace := c.namespaces[key.Namespace]; namespace != nil && len(c.addons.Indexed(key.Namespace)) == 0 {
			namespace.stop()
			delete(c.namespaces, key.Namespace)
		}
		return nil, nil
	}
	if c.states[key] == nil {
		c.states[key] = &addonState{uid: addon.UID, runs: runs{}}
	}
	if c.namespaces[key.Namespace] == nil {
		changed := func() { c.enqueueIn(key.Namespace) }
		c.namespaces[key.Namespace] = c.watchNamespace(c.lifetime, key.Namespace, changed)
	}
	return c.states[key], c.namespaces[key.Namespace]
}

func (c *Controller) reconcileAddon(
	ctx context.Context, addon *v1alpha1.Addon, state *addonState, namespace *namespaceCache,
) error {
	deleted, prunes := addon.DeletionTimestamp != nil, addon.Spec.DeletionPolicy == v1alpha1.AddonDelete
	emptied := deleted && len(addon.Status.Clusters) == 0
	required, err := finalizer.Required(ctx, c.server, addon, prunes && !emptied)
	if err != nil {
		return err
	}
	if required != finalizer.On(addon) {
		_, err := finalizer.Set(ctx, c.addons.Client(addon.Namespace), addon, required)
		return err
	}
	if deleted && !required {
		return nil
	}
	if err := namespace.synced(); err != nil {
		return err
	}
	if addon.Spec.Paused {
		return c.pause(ctx, addon, state)
	}
	return c.rollOut(ctx, addon, state, namespace)
}

// pause cancels the runs, and keeps the status so that the rollout goes on from there.
func (c *Controller) pause(ctx context.Context, addon *v1alpha1.Addon, state *addonState) error {
	status := addon.Status
	status.Clusters = state.runs.collect(addon)
	state.runs.cancelExcept(nil)
	_, err := c.writeStatus(ctx, addon, completeStatus(addon, status, nil))
	return err
}

// rollOut reads the sources, takes the rollout a step further, and starts the runs that are due.
func (c *Controller) rollOut(
	ctx context.Context, addon *v1alpha1.Addon, state *addonState, namespace *namespaceCache,
) error {
	deleted, prunes := addon.DeletionTimestamp != nil, addon.Spec.DeletionPolicy == v1alpha1.AddonDelete
	status, selector := addon.Status, labels.Nothing()
	var invalid, stale error
	if !deleted {
		if err := c.loadSources(ctx, addon, state, namespace); err != nil {
			return err
		}
		status.Sources, stale = state.sources.statuses, state.sources.stale
		selector, invalid = rollout.Selector(addon.Spec)
		if invalid = cmp.Or(invalid, state.sources.err); invalid == nil {
			status.Revision, status.Resolved = state.sources.fetched.Revision, state.sources.fetched.Resolved
		}
	}
	status.Clusters = state.runs.collect(addon)
	if invalid != nil {
		_, err := c.writeStatus(ctx, addon, completeStatus(addon, status, invalid))
		return err
	}
	targets, err := namespace.targets(selector)
	if err != nil {
		return err
	}
	dropped := rollout.DroppedByEmptySelection(targets, status.Clusters)
	if len(dropped) > 0 && prunes && !deleted {
		_, err := c.writeStatus(ctx, addon, completeStatus(addon, status, &emptySelectionError{dropped}))
		return err
	}
	c.checkDependencies(addon, namespace, targets)
	status = rollout.Advance(addon.Spec, targets, status)
	if addon, err = c.writeStatus(ctx, addon, completeStatus(addon, status, stale)); err != nil {
		return err
	}
	if len(dropped) > 0 && !deleted {
		c.recorder.Eventf(addon, corev1.EventTypeWarning, reasonEmptySelection, "Reconcile",
			"clusterSelector no longer matches any cluster; the objects stay on %s, and are no longer updated",
			shorten.List(dropped))
	}
	c.dispatch(addon, state, targets)
	return nil
}

// checkDependencies sets each target's WaitsFor to the first dependency that is not ready on that cluster.
func (c *Controller) checkDependencies(addon *v1alpha1.Addon, namespace *namespaceCache, targets []rollout.Target) {
	for _, name := range addon.Spec.DependsOn {
		var statuses map[string]v1alpha1.AddonClusterStatus
		other := c.addons.Get(addon.Namespace, name)
		if other != nil && other.Status.ObservedGeneration == other.Generation &&
			!slices.ContainsFunc(other.Status.Sources, namespace.changedSince) {
			statuses = rollout.ByName(other.Status.Clusters)
		}
		for i, t := range targets {
			if t.WaitsFor == "" && statuses[t.Name].State != v1alpha1.AddonReady {
				targets[i].WaitsFor = name
			}
		}
	}
}

// writeStatus returns the Addon with its new status. It fails with a conflict if the Addon has changed.
func (c *Controller) writeStatus(
	ctx context.Context, addon *v1alpha1.Addon, status v1alpha1.AddonStatus,
) (*v1alpha1.Addon, error) {
	if equality.Semantic.DeepEqual(status, addon.Status) {
		return addon, nil
	}
	changed := addon.DeepCopy()
	changed.Status = status
	body, err := runtime.DefaultUnstructuredConverter.ToUnstructured(changed)
	if err != nil {
		return nil, err
	}
	u := &unstructured.Unstructured{Object: body}
	written, err := c.addons.Record(c.addons.Client(addon.Namespace).UpdateStatus(ctx, u, metav1.UpdateOptions{}))
	stalled := meta.FindStatusCondition(status.Conditions, string(conditions.Stalled))
	before := meta.FindStatusCondition(addon.Status.Conditions, string(conditions.Stalled))
	if err == nil && stalled != nil && (before == nil || before.Reason != stalled.Reason) {
		c.recorder.Eventf(addon, corev1.EventTypeWarning, stalled.Reason, "Reconcile", "%s", stalled.Message)
	}
	return written, err
}
