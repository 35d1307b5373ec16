package clusters

import (
	"context"
	"errors"
	"fmt"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/operator/finalizers"
	"github.com/pando-k8s/pando/internal/operator/names"
)

const fieldManager = "pando-operator"

var finalizer = finalizers.Finalizer{Name: names.ClusterFinalizer, CRD: names.ClusterCRD, FieldManager: fieldManager}

// syncFinalizer reports whether deleting the Cluster resets its hosts, and adds or removes the finalizer to match.
func (c *Controller) syncFinalizer(ctx context.Context, declared *v1alpha1.Cluster) (resets bool, err error) {
	resets, err = finalizer.Required(ctx, c.server, declared, declared.Spec.DeletionPolicy == v1alpha1.ClusterReset)
	if err != nil {
		return false, fmt.Errorf("read the CRD: %w", err)
	}
	if resets != finalizer.On(declared) {
		err = c.setFinalizer(ctx, declared, resets)
	}
	return resets, err
}

// setFinalizer fails if the Cluster has been replaced, or its spec has changed, since declared was read.
func (c *Controller) setFinalizer(ctx context.Context, declared *v1alpha1.Cluster, present bool) error {
	latest := c.clusters.Get(declared.Namespace, declared.Name) // each write of the status changes the resourceVersion
	if latest == nil || latest.UID != declared.UID || latest.Generation != declared.Generation {
		return errors.New("set the finalizer: the Cluster has changed")
	}
	client := c.clusters.Client(declared.Namespace)
	if _, err := c.clusters.Record(finalizer.Set(ctx, client, latest, present)); err != nil {
		return fmt.Errorf("set the finalizer: %w", err)
	}
	return nil
}
