package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/addon/rollout"
	"github.com/pando-k8s/pando/internal/operator/addons"
	"github.com/pando-k8s/pando/internal/operator/clusterapi"
	"github.com/pando-k8s/pando/internal/text/shorten"
	"github.com/pando-k8s/pando/kube"
)

// addonTargets are the clusters that an Addon goes to.
type addonTargets struct {
	// list has, in a fleet, also the clusters that are not selected.
	list   []rollout.Target
	config func(name string) (*rest.Config, error)
	// live is the hub's Addon of the same name, if there is one.
	live *v1alpha1.Addon
}

func (j *addonJob) findTargets(ctx context.Context, hub *kube.Client, obj *v1alpha1.Addon) (*addonTargets, error) {
	if hub == nil {
		return j.contextTargets()
	}
	fleet, err := addons.ReadFleet(ctx, hub, obj.Namespace)
	if err != nil {
		return nil, err
	}
	selector, _ := rollout.Selector(obj.Spec) // It was checked when the Addon was decoded.
	targets := &addonTargets{list: fleet.Targets(selector), config: fleet.Config}
	if !slices.ContainsFunc(targets.list, func(t rollout.Target) bool { return t.Selected }) {
		return nil, fmt.Errorf("its clusterSelector matches none of the %d clusters in namespace %q; "+
			"to use kubeconfig contexts, name them with --target", len(targets.list), obj.Namespace)
	}
	resource := kube.Resource{
		Group: v1alpha1.GroupVersion.Group, Version: v1alpha1.GroupVersion.Version, Kind: "Addon", Plural: "addons",
		Namespaced: true,
	}
	live, err := hub.Get(ctx, kube.Ref{Resource: resource, Namespace: obj.Namespace, Name: obj.Name})
	if apierrors.IsNotFound(err) {
		return targets, nil
	} else if err != nil {
		return nil, fmt.Errorf("see whether the operator delivers it: %w", err)
	}
	targets.live = &v1alpha1.Addon{}
	return targets, runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, targets.live)
}

// contextTargets has each --target, in the order given.
func (j *addonJob) contextTargets() (*addonTargets, error) {
	raw, err := j.connection.flags.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	targets, labelsOf := &addonTargets{config: j.connection.contextConfig}, map[string]labels.Set{}
	for _, name := range j.contexts {
		if raw.Contexts[name] == nil {
			return nil, fmt.Errorf("--target: the kubeconfig has no context %q; it has [%s]",
				name, shorten.List(slices.Sorted(maps.Keys(raw.Contexts))))
		}
		if labelsOf[name] == nil {
			labelsOf[name] = labels.Set{clusterapi.LabelClusterName: name}
			targets.list = append(targets.list,
				rollout.Target{Name: name, Labels: labelsOf[name], Selected: true, Kubeconfig: name})
		}
	}
	for _, text := range j.labels {
		at := strings.LastIndex(text, ":") // A context's name may have one too, and a label may not.
		set, err := labels.ConvertSelectorToLabelsMap(text[at+1:])
		if err != nil || at < 0 || len(set) == 0 {
			return nil, fmt.Errorf("--label %q: expected CONTEXT:KEY=VALUE", text)
		}
		if labelsOf[text[:at]] == nil {
			return nil, errors.New("--label: " + text[:at] + " is no --target")
		}
		maps.Copy(labelsOf[text[:at]], set)
	}
	return targets, nil
}

// contextConfig reaches another context of the kubeconfig, with the same impersonation and timeout.
func (c *connection) contextConfig(name string) (*rest.Config, error) {
	other := newConnection()
	other.flags.KubeConfig, other.flags.Context, other.flags.Timeout = c.flags.KubeConfig, &name, c.flags.Timeout
	other.flags.Impersonate, other.flags.ImpersonateUID = c.flags.Impersonate, c.flags.ImpersonateUID
	other.flags.ImpersonateGroup = c.flags.ImpersonateGroup
	return other.restConfig()
}

// liveStatus returns the operator's status for a cluster, and whether the operator is delivering there.
func (t *addonTargets) liveStatus(name string) (_ v1alpha1.AddonClusterStatus, isDelivering bool) {
	if t.live == nil {
		return v1alpha1.AddonClusterStatus{}, false
	}
	clusters := t.live.Status.Clusters
	i := slices.IndexFunc(clusters, func(c v1alpha1.AddonClusterStatus) bool { return c.Name == name })
	if i < 0 {
		return v1alpha1.AddonClusterStatus{}, false
	}
	return clusters[i], !t.live.Spec.Paused
}
