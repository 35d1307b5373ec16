// Package nsclient reads and changes tenant trees on a user's behalf, with no more than that user's permissions.
package nsclient

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/operator/names"
	"github.com/pando-k8s/pando/internal/tenancy"
	"github.com/pando-k8s/pando/kube"
)

// parallelism bounds the requests in flight.
const parallelism = 16

// Client works on the trees of one cluster.
type Client struct{ kube *kube.Client }

// New returns a client that makes its requests through client.
func New(client *kube.Client) *Client { return &Client{kube: client} }

func namespaceRef(name string) kube.Ref {
	return kube.Ref{Resource: kube.Resource{Version: "v1", Kind: "Namespace", Plural: "namespaces"}, Name: name}
}

func subNamespaceRef(parent, name string) kube.Ref {
	return kube.Ref{Namespace: parent, Name: name, Resource: kube.Resource{
		Group: v2.GroupVersion.Group, Version: v2.GroupVersion.Version,
		Kind: "SubNamespace", Plural: "subnamespaces", Namespaced: true,
	}}
}

// isInvisible reports whether err means that the object does not exist or that the user may not read it.
func isInvisible(err error) bool { return apierrors.IsNotFound(err) || apierrors.IsForbidden(err) }

func (c *Client) namespace(ctx context.Context, name string) (*tenancy.Namespace, error) {
	u, err := c.kube.Get(ctx, namespaceRef(name))
	if err != nil {
		return nil, err
	}
	return tenancy.NewNamespace(u), nil
}

// subNamespace returns nil when there is no such SubNamespace.
func (c *Client) subNamespace(ctx context.Context, parent, name string) (*v2.SubNamespace, error) {
	u, err := c.kube.Get(ctx, subNamespaceRef(parent, name))
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return toSubNamespace(u)
}

func toSubNamespace(u *unstructured.Unstructured) (*v2.SubNamespace, error) {
	sub := &v2.SubNamespace{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, sub); err != nil {
		return nil, fmt.Errorf("read SubNamespace %s/%s: %w", u.GetNamespace(), u.GetName(), err)
	}
	return sub, nil
}

// rules returns those that the operator has published, or else the defaults.
func (c *Client) rules(ctx context.Context) (*tenancy.Rules, error) {
	rules, err := c.publishedRules(ctx)
	if rules == nil && err == nil {
		return tenancy.DefaultRules(), nil
	}
	return rules, err
}

// publishedRules returns nil if the user can read none, as on a cluster without the operator.
func (c *Client) publishedRules(ctx context.Context) (*tenancy.Rules, error) {
	configMaps := kube.Resource{Version: "v1", Kind: "ConfigMap", Plural: "configmaps", Namespaced: true}
	u, err := c.kube.Get(ctx, kube.Ref{Resource: configMaps, Namespace: names.Namespace, Name: names.PublishedRules})
	if err != nil {
		return nil, ignoreInvisible(err)
	}
	text, _, _ := unstructured.NestedString(u.Object, "data", names.ConfigKey)
	// A later operator may publish keys that this release does not know.
	var config tenancy.Config
	if err := yaml.Unmarshal([]byte(text), &config); err != nil {
		return nil, fmt.Errorf("read ConfigMap %s/%s: %w", names.Namespace, names.PublishedRules, err)
	}
	rules, invalid := tenancy.NewRules(config.Public(), nil)
	if len(invalid) > 0 {
		return nil, fmt.Errorf("read ConfigMap %s/%s: %w", names.Namespace, names.PublishedRules, invalid[0])
	}
	return rules, nil
}
