package install

import (
	"context"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/apply"
)

func webhookID(kind, name string) apply.ObjectID {
	return apply.ObjectID{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: kind, Name: name}
}

// findWebhooks returns the configurations that have a webhook that matches.
func (c *Cluster) findWebhooks(
	ctx context.Context, match func(name string, target admissionv1.WebhookClientConfig) bool,
) (found []apply.ObjectID, err error) {
	var (
		mutating   admissionv1.MutatingWebhookConfigurationList
		validating admissionv1.ValidatingWebhookConfigurationList
	)
	for _, list := range []client.ObjectList{&mutating, &validating} {
		if err := c.Typed.List(ctx, list); err != nil {
			return nil, err
		}
	}
	mutates := func(h admissionv1.MutatingWebhook) bool { return match(h.Name, h.ClientConfig) }
	validates := func(h admissionv1.ValidatingWebhook) bool { return match(h.Name, h.ClientConfig) }
	for _, config := range mutating.Items {
		if slices.ContainsFunc(config.Webhooks, mutates) {
			found = append(found, webhookID("MutatingWebhookConfiguration", config.Name))
		}
	}
	for _, config := range validating.Items {
		if slices.ContainsFunc(config.Webhooks, validates) {
			found = append(found, webhookID("ValidatingWebhookConfiguration", config.Name))
		}
	}
	return found, nil
}

// scaleToZero returns a step for each Deployment that is not stopped yet.
func scaleToZero(deployments []appsv1.Deployment) (steps []step) {
	for _, d := range deployments {
		if d.Spec.Replicas != nil && *d.Spec.Replicas == 0 {
			continue
		}
		id := apply.ObjectID{APIVersion: "apps/v1", Kind: "Deployment", Namespace: d.Namespace, Name: d.Name}
		stop := func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(0)) }
		steps = append(steps, update(id, "scaled to zero", stop))
	}
	return steps
}
