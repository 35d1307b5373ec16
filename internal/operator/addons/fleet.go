package addons

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/addon"
	"github.com/pando-k8s/pando/internal/addon/rollout"
	"github.com/pando-k8s/pando/internal/operator/clusterapi"
	"github.com/pando-k8s/pando/kube"
)

// Fleet is the clusters of one namespace, read once. With it the command sees the targets that the controller does.
type Fleet struct {
	secrets, clusters []*metadata
	kubeconfigs       map[string][]byte
}

// ReadFleet lists a namespace's kubeconfig Secrets and Clusters.
func ReadFleet(ctx context.Context, hub *kube.Client, namespace string) (*Fleet, error) {
	f := &Fleet{kubeconfigs: map[string][]byte{}}
	secrets, err := list(ctx, hub, schema.GroupVersionKind{Version: "v1", Kind: kindSecret},
		kube.ListOptions{Namespace: namespace, LabelSelector: clusterapi.LabelClusterName})
	if err != nil {
		return nil, err
	}
	for _, secret := range secrets {
		m, _ := metadataOf(secret, nil)
		data, _ := addon.DataOf(secret) // The server has validated it.
		f.secrets, f.kubeconfigs[m.cluster()] = append(f.secrets, m), data.Files[clusterapi.KubeconfigKey]
	}
	for _, kind := range []schema.GroupVersionKind{clusterapi.ClusterKind, v1alpha1.GroupVersion.WithKind("Cluster")} {
		clusters, err := list(ctx, hub, kind, kube.ListOptions{Namespace: namespace})
		if err != nil {
			return nil, err
		}
		for _, cluster := range clusters {
			m, _ := metadataOf(cluster, nil)
			f.clusters = append(f.clusters, m)
		}
	}
	return f, nil
}

// list finds nothing of a kind that is not installed.
func list(
	ctx context.Context, hub *kube.Client, kind schema.GroupVersionKind, options kube.ListOptions,
) (objects []*unstructured.Unstructured, _ error) {
	resource, err := hub.ResolveKind(ctx, kind)
	if _, isUnknown := errors.AsType[*kube.UnknownError](err); isUnknown {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for object, err := range hub.List(ctx, resource, options) {
		if err != nil {
			return nil, fmt.Errorf("list the fleet's clusters: %w", err)
		}
		object.SetKind(kind.Kind)
		objects = append(objects, object)
	}
	return objects, nil
}

// Targets returns every cluster, in order of name.
func (f *Fleet) Targets(selector labels.Selector) []rollout.Target {
	return targetsOf(f.secrets, f.clusters, selector)
}

// Config says how to reach a cluster. Its kubeconfig may not run a program or name a file.
func (f *Fleet) Config(cluster string) (*rest.Config, error) {
	return configOf(cluster, f.kubeconfigs[cluster])
}
