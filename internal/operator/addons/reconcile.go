package addons

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/operator/names"
	"github.com/pando-k8s/pando/internal/text/shorten"
)

// memory is what one pass over an Addon leaves for the next. Losing it costs one more check of each cluster.
type memory struct {
	uid  types.UID
	runs map[string]*run // by cluster
	reading
}

func (c *Controller) reconcile(ctx context.Context, key client.ObjectKey) (reconcile.Result, error) {
	addon := c.addons.Get(key.Namespace, key.Name)
	m, f := c.recall(key, addon)
	if addon == nil {
		return reconcile.Result{}, nil
	}
	err := c.pass(ctx, addon, m, f)
	if errors.Is(err, errLoading) || apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		err = nil // an event is on its way
	}
	return reconcile.Result{}, err
}

// recall starts and stops the runs and watches that outlive a pass. addon is nil when it has gone.
func (c *Controller) recall(key client.ObjectKey, addon *v1alpha1.Addon) (*memory, *fleet) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if m := c.memories[key]; m != nil && (addon == nil || addon.UID != m.uid) {
		for _, r := range m.runs {
			r.cancel()
		}
		delete(c.memories, key)
	}
	if addon == nil {
		if f := c.fleets[key.Namespace]; f != nil && len(c.addons.Indexed(key.Namespace)) == 0 {
			f.stop()
			delete(c.fleets, key.Namespace)
		}
		return nil, nil
	}
	if c.memories[key] == nil {
		c.memories[key] = &memory{uid: addon.UID, runs: map[string]*run{}}
	}
	if c.fleets[key.Namespace] == nil {
		c.fleets[key.Namespace] = c.watchFleet(c.lifetime, key.Namespace, func() { c.enqueueIn(key.Namespace) })
	}
	return c.memories[key], c.fleets[key.Namespace]
}

func (c *Controller) pass(ctx context.Context, addon *v1alpha1.Addon, m *memory, f *fleet) error {
	deleted := addon.DeletionTimestamp != nil
	holds, err := c.needsFinalizer(ctx, addon)
	if err != nil {
		return err
	}
	if holds != slices.Contains(addon.Finalizers, names.AddonFinalizer) {
		return c.setFinalizer(ctx, addon, holds)
	}
	if deleted && !holds {
		return nil
	}
	if err := f.known(); err != nil {
		return err
	}

	selector, fault := labels.Nothing(), error(nil)
	in := input{revision: addon.Status.Revision, sources: addon.Status.Sources}
	if !deleted {
		if err := c.refresh(ctx, addon, &m.reading, f); err != nil {
			return err
		}
		in.sources = m.sources
		if selector, fault = metav1.LabelSelectorAsSelector(&addon.Spec.ClusterSelector); fault != nil {
			fault = fmt.Errorf("clusterSelector: %w", fault)
		} else if fault = m.fault; fault == nil {
			in.revision = m.content.revision
		}
	}
	clusters := m.withResults(addon)
	if fault != nil {
		_, err := c.writeStatus(ctx, addon, summarize(addon, in, clusters, fault))
		return err
	}
	targets, err := f.targets(selector)
	if err != nil {
		return err
	}
	dropped := droppedByEmptySelection(targets, clusters)
	if len(dropped) > 0 && holds && !deleted {
		_, err := c.writeStatus(ctx, addon, summarize(addon, in, clusters, &emptySelectionError{dropped}))
		return err
	}
	c.noteDependencies(addon, f, targets)
	clusters = advance(addon.Spec, in.revision, targets, clusters)
	if addon, err = c.writeStatus(ctx, addon, summarize(addon, in, clusters, nil)); err != nil {
		return err
	}
	if len(dropped) > 0 && !deleted {
		c.recorder.Eventf(addon, corev1.EventTypeWarning, reasonEmptySelection, "Reconcile",
			"clusterSelector no longer picks any cluster; the objects stay on %s, and are no longer updated",
			shorten.List(dropped))
	}
	c.dispatch(addon, m, targets)
	return nil
}

// noteDependencies tells each target the first Addon that addon depends on and that is not ready there.
func (c *Controller) noteDependencies(addon *v1alpha1.Addon, f *fleet, targets []target) {
	for _, name := range addon.Spec.DependsOn {
		var statuses map[string]v1alpha1.AddonClusterStatus
		other := c.addons.Get(addon.Namespace, name)
		if other != nil && other.Status.ObservedGeneration == other.Generation &&
			!slices.ContainsFunc(other.Status.Sources, f.outdates) {
			statuses = byName(other.Status.Clusters)
		}
		for i, t := range targets {
			if t.waitsFor == "" && statuses[t.name].State != v1alpha1.AddonReady {
				targets[i].waitsFor = name
			}
		}
	}
}

// needsFinalizer reports whether the Addon's deletion has to wait for its objects to be removed.
func (c *Controller) needsFinalizer(ctx context.Context, addon *v1alpha1.Addon) (bool, error) {
	if addon.Spec.DeletionPolicy != v1alpha1.AddonDelete || addon.DeletionTimestamp == nil {
		return addon.Spec.DeletionPolicy == v1alpha1.AddonDelete, nil
	}
	if len(addon.Status.Clusters) == 0 || !slices.Contains(addon.Finalizers, names.AddonFinalizer) {
		return false, nil
	}
	// Deleting the CRD deletes every Addon, and nobody means that for the fleet.
	crd := &apiextensionsv1.CustomResourceDefinition{}
	err := c.server.Get(ctx, client.ObjectKey{Name: names.AddonCRD}, crd)
	return crd.DeletionTimestamp == nil, err
}

func (c *Controller) setFinalizer(ctx context.Context, addon *v1alpha1.Addon, present bool) error {
	changed := addon.DeepCopy()
	if present {
		controllerutil.AddFinalizer(changed, names.AddonFinalizer)
	} else {
		controllerutil.RemoveFinalizer(changed, names.AddonFinalizer)
	}
	return c.server.Patch(ctx, changed, client.MergeFromWithOptions(addon, client.MergeFromWithOptimisticLock{}))
}

// writeStatus returns the Addon with its new status. It fails with a conflict if the Addon has changed.
func (c *Controller) writeStatus(ctx context.Context, addon *v1alpha1.Addon, status v1alpha1.AddonStatus) (*v1alpha1.Addon, error) {
	if equality.Semantic.DeepEqual(status, addon.Status) {
		return addon, nil
	}
	changed := addon.DeepCopy()
	changed.Status = status
	body, err := runtime.DefaultUnstructuredConverter.ToUnstructured(changed)
	if err != nil {
		return nil, err
	}
	written, err := c.addons.Record(c.addons.Client(addon.Namespace).UpdateStatus(ctx, &unstructured.Unstructured{Object: body}, metav1.UpdateOptions{}))
	stalled := meta.FindStatusCondition(status.Conditions, conditionStalled)
	before := meta.FindStatusCondition(addon.Status.Conditions, conditionStalled)
	if err == nil && stalled != nil && (before == nil || before.Reason != stalled.Reason) {
		c.recorder.Eventf(addon, corev1.EventTypeWarning, stalled.Reason, "Reconcile", "%s", stalled.Message)
	}
	return written, err
}
