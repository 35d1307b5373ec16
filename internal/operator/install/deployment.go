package install

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/internal/operator/names"
	"github.com/pando-k8s/pando/manifest"
)

const (
	// unpublishedImage is the one that the manifests name. No registry serves it.
	unpublishedImage = "ghcr.io/pando-k8s/pando:latest"
	// imageGroup is the group that the image runs as.
	imageGroup    int64 = 65532
	containerName       = "operator"
	// webhookPortName is how the Service finds the port, whatever its number.
	webhookPortName = "webhooks"
)

// securityContextConstraints is served by OpenShift, which rejects IDs outside a namespace's range.
func securityContextConstraints() schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: "security.openshift.io", Version: "v1", Kind: "SecurityContextConstraints"}
}

// runningContainer returns the operator's container as it is installed, or the zero value.
func (c *Cluster) runningContainer(ctx context.Context) (corev1.Container, error) {
	running := &appsv1.Deployment{}
	key := client.ObjectKey{Namespace: names.Namespace, Name: names.Operator}
	if err := c.Typed.Get(ctx, key, running); err != nil {
		return corev1.Container{}, client.IgnoreNotFound(err)
	}
	return running.Spec.Template.Spec.Containers[0], nil
}

// withInstalledDefaults keeps the running container's image and port where spec sets none.
func (spec Spec) withInstalledDefaults(running corev1.Container) Spec {
	spec.Image = cmp.Or(spec.Image, running.Image)
	if port := webhookPort(&running); port != nil {
		spec.WebhookPort = cmp.Or(spec.WebhookPort, port.ContainerPort)
	}
	return spec
}

func webhookPort(container *corev1.Container) *corev1.ContainerPort {
	i := slices.IndexFunc(container.Ports, func(port corev1.ContainerPort) bool { return port.Name == webhookPortName })
	if i < 0 {
		return nil
	}
	return &container.Ports[i]
}

// Warnings says what will keep the operator from running, as far as that is known without a cluster.
func (spec Spec) Warnings() []manifest.Warning {
	if cmp.Or(spec.Image, unpublishedImage) != unpublishedImage {
		return nil
	}
	return []manifest.Warning{{Message: "the image " + unpublishedImage + " is not published, so the operator's pods " +
		"cannot pull it, and changes to tenant trees are refused until they run; build one, and name it with --image"}}
}

// configure makes the manifests' Deployment run as spec says.
func (spec Spec) configure(d *appsv1.Deployment) {
	container := &d.Spec.Template.Spec.Containers[0]
	container.Image = cmp.Or(spec.Image, container.Image)
	container.Args = slices.Concat(container.Args[:2],
		[]string{controllersFlag + spec.Controllers.String()}, spec.Flags)
	if port := webhookPort(container); spec.WebhookPort != 0 && spec.WebhookPort != port.ContainerPort {
		port.ContainerPort = spec.WebhookPort
		container.Args = append(container.Args, fmt.Sprint("--webhook-addr=:", spec.WebhookPort))
	}
	if spec.Controllers.Has(Clusters) {
		mountForClusters(&d.Spec.Template.Spec, spec.Claims)
	}
	if spec.Claims.Backups != "" && !spec.assignedIDs {
		d.Spec.Template.Spec.SecurityContext.FSGroup = new(imageGroup)
	}
}
