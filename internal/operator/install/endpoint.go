package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/operator/names"
	"github.com/pando-k8s/pando/internal/tenancy"
)

// ServiceHost is the name under which the API server calls an operator in the cluster.
const ServiceHost = names.Webhooks + "." + names.Namespace + ".svc"

const servicePort int32 = 443

// Endpoint is where the API server finds the webhooks.
type Endpoint struct {
	// Address is host:port, or empty for the operator's Service.
	Address string
	// Trusted has the certificates to accept there. When it is nil, those on the cluster stay.
	Trusted []byte
}

// SetWebhookEndpoint makes the installed webhooks call endpoint. It writes only what differs, and creates nothing.
func (c *Cluster) SetWebhookEndpoint(ctx context.Context, endpoint Endpoint) (changed bool, err error) {
	crd, crdErr := updateIfChanged(ctx, c.Typed, crdID(), endpoint.pointConversion)
	webhooks := apply.ObjectID{Name: names.Webhooks}
	mutating, mutatingErr := updateIfChanged(ctx, c.Typed, webhooks, endpoint.pointMutating)
	validating, validatingErr := updateIfChanged(ctx, c.Typed, webhooks, endpoint.pointValidating)
	return crd || mutating || validating, errors.Join(crdErr, mutatingErr, validatingErr)
}

// AwaitAdmission returns once the API server calls the webhooks, which it does a moment after they are written.
// Its error is the server's last answer.
func (c *Cluster) AwaitAdmission(ctx context.Context, timeout time.Duration) error {
	last := errors.New("the API server has not called them")
	const interval = 50 * time.Millisecond
	err := wait.PollUntilContextTimeout(ctx, interval, timeout, true, func(ctx context.Context) (bool, error) {
		// The type is what makes the API server call the webhook.
		probe := &corev1.Namespace{}
		probe.GenerateName, probe.Labels = "pando-probe-", map[string]string{v2.LabelType: "probe"}
		probe.Annotations = map[string]string{tenancy.AnnotationProbe: "true"}
		err := c.Typed.Create(ctx, probe, client.DryRunAll)
		if err != nil && ctx.Err() == nil {
			last = err
		}
		return apierrors.HasStatusCause(err, tenancy.CauseReached), nil
	})
	if err != nil {
		return cmp.Or(ctx.Err(), last)
	}
	return nil
}

// object is a pointer to an API type.
type object[T any] interface {
	*T
	client.Object
}

// updateIfChanged updates an object if it exists and mutate changes it.
// id needs a kind only if T is Unstructured.
func updateIfChanged[T any, P object[T]](
	ctx context.Context, server client.Client, id apply.ObjectID, mutate func(P),
) (changed bool, err error) {
	err = retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		obj := P(new(T))
		obj.GetObjectKind().SetGroupVersionKind(schema.FromAPIVersionAndKind(id.APIVersion, id.Kind))
		if err := server.Get(ctx, client.ObjectKey{Namespace: id.Namespace, Name: id.Name}, obj); err != nil {
			return err
		}
		before := obj.DeepCopyObject()
		if mutate(obj); equality.Semantic.DeepEqual(before, obj) {
			return nil
		}
		changed = true
		return server.Update(ctx, obj, client.FieldOwner("pando-operator"))
	})
	if client.IgnoreNotFound(err) != nil {
		return false, fmt.Errorf("update %s: %w", id.Name, err)
	}
	return changed, nil
}

func (e Endpoint) pointMutating(config *admissionv1.MutatingWebhookConfiguration) {
	for i := range config.Webhooks {
		e.point(&config.Webhooks[i].ClientConfig)
	}
}

func (e Endpoint) pointValidating(config *admissionv1.ValidatingWebhookConfiguration) {
	for i := range config.Webhooks {
		e.point(&config.Webhooks[i].ClientConfig)
	}
}

// point keeps the webhook's path.
func (e Endpoint) point(target *admissionv1.WebhookClientConfig) {
	var route string
	if target.URL != nil {
		route = "/" + path.Base(*target.URL)
	} else if target.Service != nil && target.Service.Path != nil {
		route = *target.Service.Path
	}
	target.URL, target.Service = nil, nil
	if e.Address != "" {
		target.URL = new("https://" + e.Address + route)
	} else {
		target.Service = &admissionv1.ServiceReference{
			Namespace: names.Namespace, Name: names.Webhooks, Path: &route, Port: new(servicePort),
		}
	}
	if e.Trusted != nil {
		target.CABundle = e.Trusted
	}
}

// pointConversion leaves alone a CRD that calls no webhook, as after an uninstall.
func (e Endpoint) pointConversion(crd *apiextensionsv1.CustomResourceDefinition) {
	conversion := crd.Spec.Conversion
	if conversion == nil || conversion.Webhook == nil || conversion.Webhook.ClientConfig == nil {
		return
	}
	target := admissionv1.WebhookClientConfig{URL: new("/convert"), CABundle: conversion.Webhook.ClientConfig.CABundle}
	e.point(&target)
	conversion.Webhook.ClientConfig = &apiextensionsv1.WebhookClientConfig{
		URL: target.URL, Service: (*apiextensionsv1.ServiceReference)(target.Service), CABundle: target.CABundle,
	}
}
