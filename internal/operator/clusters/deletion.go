package clusters

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/operator/names"
)

// keepFinalizer reports whether the Cluster's deletion has to wait for its hosts to be reset, and makes it so.
func (p *pass) keepFinalizer(ctx context.Context) (resets bool, err error) {
	has := slices.Contains(p.declared.Finalizers, names.ClusterFinalizer)
	resets = p.declared.Spec.DeletionPolicy == v1alpha1.ClusterReset
	if resets && p.declared.DeletionTimestamp != nil {
		// Deleting the CRD deletes every Cluster, and nobody means that for the hosts.
		crd := &apiextensionsv1.CustomResourceDefinition{}
		if err := p.server.Get(ctx, client.ObjectKey{Name: names.ClusterCRD}, crd); err != nil {
			return false, fmt.Errorf("read the CRD: %w", err)
		}
		resets = has && crd.DeletionTimestamp == nil
	}
	if resets != has {
		err = p.setFinalizer(ctx, resets)
	}
	return resets, err
}

// setFinalizer fails if the spec or the finalizers are no longer those of this pass.
func (p *pass) setFinalizer(ctx context.Context, present bool) error {
	finalizers := slices.DeleteFunc(append([]string{}, p.declared.Finalizers...), func(f string) bool { return f == names.ClusterFinalizer })
	if present {
		finalizers = append(finalizers, names.ClusterFinalizer)
	}
	err := p.patch(ctx, nil, operation{"test", "/metadata/generation", p.declared.Generation},
		operation{"test", "/metadata/finalizers", p.declared.Finalizers}, operation{"add", "/metadata/finalizers", finalizers})
	if err != nil {
		return fmt.Errorf("set the finalizer: %w", err)
	}
	return nil
}

// reset takes the cluster off its hosts, and then lets the resource go.
func (p *pass) reset(ctx context.Context) verdict {
	if !p.due() || p.memory.engine.waiting() && p.memory.engine.err != nil {
		return p.judge(nil)
	}
	if err := p.apply(ctx); err != nil {
		return failure(err)
	}
	if err := p.setFinalizer(ctx, false); err != nil {
		return waiting(reasonWaiting, err.Error())
	}
	p.event(corev1.EventTypeNormal, "Reset", "Delete", "took the cluster off its hosts")
	return verdict{state: gone}
}
