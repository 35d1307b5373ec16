package converge

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/retry"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/manifest"
)

// workload is a component whose pods a controller replaces. Its ConfigMap has the component's name.
type workload interface {
	// update starts the rollout.
	update(ctx context.Context, a *api) error
	progress(ctx context.Context, a *api) (rolloutProgress, error)
	// template returns that of its pods, and setTemplate replaces it.
	template(ctx context.Context, a *api) (corev1.PodTemplateSpec, error)
	setTemplate(ctx context.Context, a *api, template corev1.PodTemplateSpec) error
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

func (k kubeProxy) update(ctx context.Context, a *api) error {
	text, err := k.render()
	if err != nil {
		return err
	}
	objects, err := manifest.Parse("kubeadm's kube-proxy manifests", text)
	var config corev1.ConfigMap
	var daemons appsv1.DaemonSet
	for _, object := range objects {
		if into, wanted := map[string]any{"ConfigMap": &config, "DaemonSet": &daemons}[object.GetKind()]; wanted {
			err = errors.Join(err, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, into))
		}
	}
	if err != nil || len(config.Data) == 0 || len(daemons.Spec.Template.Spec.Containers) == 0 {
		return errors.Join(errors.New("kubeadm printed no ConfigMap and DaemonSet for kube-proxy"), err)
	}
	metav1.SetMetaDataAnnotation(&daemons.Spec.Template.ObjectMeta, revisionAnnotation, k.revision)
	return a.setWorkload(ctx, cluster.KubeProxy, k, workloadState{config.Data, daemons.Spec.Template})
}

func (kubeProxy) template(ctx context.Context, a *api) (corev1.PodTemplateSpec, error) {
	daemons, err := a.AppsV1().DaemonSets(metav1.NamespaceSystem).Get(ctx, "kube-proxy", metav1.GetOptions{})
	if err != nil {
		return corev1.PodTemplateSpec{}, err
	}
	return daemons.Spec.Template, nil
}

func (kubeProxy) setTemplate(ctx context.Context, a *api, template corev1.PodTemplateSpec) error {
	return edit(ctx, a.AppsV1().DaemonSets(metav1.NamespaceSystem), "kube-proxy", func(daemons *appsv1.DaemonSet) {
		daemons.Spec.Template = template
		daemons.Spec.MinReadySeconds = max(daemons.Spec.MinReadySeconds, kubeProxyProbation)
	})
}

func (kubeProxy) progress(ctx context.Context, a *api) (rolloutProgress, error) {
	daemons, err := a.AppsV1().DaemonSets(metav1.NamespaceSystem).Get(ctx, "kube-proxy", metav1.GetOptions{})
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

func (c coreDNS) update(context.Context, *api) error { return c.apply() }

func (coreDNS) template(ctx context.Context, a *api) (corev1.PodTemplateSpec, error) {
	deployment, err := a.AppsV1().Deployments(metav1.NamespaceSystem).Get(ctx, "coredns", metav1.GetOptions{})
	if err != nil {
		return corev1.PodTemplateSpec{}, err
	}
	return deployment.Spec.Template, nil
}

func (coreDNS) setTemplate(ctx context.Context, a *api, template corev1.PodTemplateSpec) error {
	return edit(ctx, a.AppsV1().Deployments(metav1.NamespaceSystem), "coredns", func(d *appsv1.Deployment) { d.Spec.Template = template })
}

func (coreDNS) progress(ctx context.Context, a *api) (rolloutProgress, error) {
	deployment, err := a.AppsV1().Deployments(metav1.NamespaceSystem).Get(ctx, "coredns", metav1.GetOptions{})
	if err != nil || deployment.Status.ObservedGeneration < deployment.Generation {
		return rolloutProgress{}, err
	}
	status := deployment.Status
	done := status.Replicas == status.UpdatedReplicas && min(status.UpdatedReplicas, status.AvailableReplicas) >= *deployment.Spec.Replicas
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
