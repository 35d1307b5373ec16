package kubeapi

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/retry"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/manifest"
)

const (
	// revisionAnnotation on kube-proxy's pods makes them restart when only their ConfigMap changes.
	revisionAnnotation = "pando.dev/revision"
	// kubeProxyMinReadySeconds keeps a rollout from passing a pod that is about to crash: kube-proxy has no probe.
	kubeProxyMinReadySeconds = 3
)

// KubeProxy returns kube-proxy at a revision. render returns its manifests as kubeadm prints them.
func KubeProxy(revision string, render func() ([]byte, error)) Workload {
	return kubeProxy{revision, render}
}

// CoreDNS returns CoreDNS. apply has kubeadm update it.
func CoreDNS(apply func() error) Workload { return coreDNS{apply} }

// Workload is a component whose pods a controller replaces. Its ConfigMap has the component's name.
type Workload interface {
	// update starts the rollout.
	update(ctx context.Context, c *Client) error
	progress(ctx context.Context, c *Client) (rolloutProgress, error)
	// template returns its pod template, and setTemplate replaces it.
	template(ctx context.Context, c *Client) (corev1.PodTemplateSpec, error)
	setTemplate(ctx context.Context, c *Client, template corev1.PodTemplateSpec) error
	selector() string
}

// rolloutProgress counts the pods that are made from template and those that are available.
type rolloutProgress struct {
	template           *corev1.PodTemplateSpec
	updated, available int32
	done               bool
}

// kubeProxy is updated here and not by kubeadm, which would not restart it for new settings, nor stop at a bad pod.
type kubeProxy struct {
	revision string
	render   func() ([]byte, error)
}

func (kubeProxy) selector() string { return "k8s-app=kube-proxy" }

func (k kubeProxy) update(ctx context.Context, c *Client) error {
	text, err := k.render()
	if err != nil {
		return err
	}
	objects, err := manifest.Parse("kubeadm's kube-proxy manifests", text)
	var config corev1.ConfigMap
	var daemons appsv1.DaemonSet
	for _, object := range objects {
		switch object.GetKind() {
		case "ConfigMap":
			err = errors.Join(err, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &config))
		case "DaemonSet":
			err = errors.Join(err, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &daemons))
		}
	}
	if err != nil || len(config.Data) == 0 || len(daemons.Spec.Template.Spec.Containers) == 0 {
		return errors.Join(errors.New("kubeadm printed no ConfigMap and DaemonSet for kube-proxy"), err)
	}
	metav1.SetMetaDataAnnotation(&daemons.Spec.Template.ObjectMeta, revisionAnnotation, k.revision)
	return c.setWorkload(ctx, cluster.KubeProxy, k, workloadState{config.Data, daemons.Spec.Template})
}

func (kubeProxy) template(ctx context.Context, c *Client) (corev1.PodTemplateSpec, error) {
	daemons, err := c.clientset.AppsV1().DaemonSets(metav1.NamespaceSystem).Get(ctx, "kube-proxy", metav1.GetOptions{})
	if err != nil {
		return corev1.PodTemplateSpec{}, err
	}
	return daemons.Spec.Template, nil
}

func (kubeProxy) setTemplate(ctx context.Context, c *Client, template corev1.PodTemplateSpec) error {
	daemonSets := c.clientset.AppsV1().DaemonSets(metav1.NamespaceSystem)
	return edit(ctx, daemonSets, "kube-proxy", func(daemons *appsv1.DaemonSet) {
		daemons.Spec.Template = template
		daemons.Spec.MinReadySeconds = max(daemons.Spec.MinReadySeconds, kubeProxyMinReadySeconds)
	})
}

func (kubeProxy) progress(ctx context.Context, c *Client) (rolloutProgress, error) {
	daemons, err := c.clientset.AppsV1().DaemonSets(metav1.NamespaceSystem).Get(ctx, "kube-proxy", metav1.GetOptions{})
	if err != nil || daemons.Status.ObservedGeneration < daemons.Generation {
		return rolloutProgress{}, err
	}
	status := daemons.Status
	done := min(status.UpdatedNumberScheduled, status.NumberAvailable) >= status.DesiredNumberScheduled
	return rolloutProgress{&daemons.Spec.Template, status.UpdatedNumberScheduled, status.NumberAvailable, done}, nil
}

// coreDNS is updated by kubeadm, which also migrates its Corefile.
type coreDNS struct{ apply func() error }

func (coreDNS) selector() string { return "k8s-app=kube-dns" }

func (d coreDNS) update(context.Context, *Client) error { return d.apply() }

func (coreDNS) template(ctx context.Context, c *Client) (corev1.PodTemplateSpec, error) {
	deployment, err := c.clientset.AppsV1().Deployments(metav1.NamespaceSystem).Get(ctx, "coredns", metav1.GetOptions{})
	if err != nil {
		return corev1.PodTemplateSpec{}, err
	}
	return deployment.Spec.Template, nil
}

func (coreDNS) setTemplate(ctx context.Context, c *Client, template corev1.PodTemplateSpec) error {
	deployments := c.clientset.AppsV1().Deployments(metav1.NamespaceSystem)
	return edit(ctx, deployments, "coredns", func(d *appsv1.Deployment) { d.Spec.Template = template })
}

func (coreDNS) progress(ctx context.Context, c *Client) (rolloutProgress, error) {
	deployment, err := c.clientset.AppsV1().Deployments(metav1.NamespaceSystem).Get(ctx, "coredns", metav1.GetOptions{})
	if err != nil || deployment.Status.ObservedGeneration < deployment.Generation {
		return rolloutProgress{}, err
	}
	status := deployment.Status
	done := status.Replicas == status.UpdatedReplicas &&
		min(status.UpdatedReplicas, status.AvailableReplicas) >= *deployment.Spec.Replicas
	return rolloutProgress{&deployment.Spec.Template, status.UpdatedReplicas, status.AvailableReplicas, done}, nil
}

// objectClient is the part of a typed client that edit needs.
type objectClient[T any] interface {
	Get(context.Context, string, metav1.GetOptions) (T, error)
	Update(context.Context, T, metav1.UpdateOptions) (T, error)
}

// edit changes an object, trying again if someone else writes it first.
func edit[T any](ctx context.Context, client objectClient[T], name string, change func(T)) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		object, err := client.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		change(object)
		_, err = client.Update(ctx, object, metav1.UpdateOptions{FieldManager: "pando"})
		return err
	})
}

// KubeProxyConfig returns kube-proxy's configuration file, or nil if the cluster has no kube-proxy.
func (c *Client) KubeProxyConfig(ctx context.Context) ([]byte, error) {
	_, err := c.clientset.AppsV1().DaemonSets(metav1.NamespaceSystem).Get(ctx, "kube-proxy", metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("look for kube-proxy: %w", err)
	}
	config, err := c.clientset.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, "kube-proxy", metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("read kube-proxy's configuration: %w", err)
	}
	return []byte(config.Data["config.conf"]), nil
}

// HasCoreDNS reports whether the cluster has kubeadm's Deployment of CoreDNS.
func (c *Client) HasCoreDNS(ctx context.Context) (bool, error) {
	_, err := c.clientset.AppsV1().Deployments(metav1.NamespaceSystem).Get(ctx, "coredns", metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return false, fmt.Errorf("look for CoreDNS: %w", err)
	}
	return err == nil, nil
}
