package install

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/operator/names"
)

// accurate is the parts of Accurate that were found on a cluster.
type accurate struct {
	webhooks    []apply.ObjectID
	deployments []appsv1.Deployment // stopped ones too
	injectsCA   bool
}

func isAccurateHook(name string, target admissionv1.WebhookClientConfig) bool {
	route := ""
	if target.URL != nil {
		route = *target.URL
	} else if target.Service != nil && target.Service.Path != nil {
		route = *target.Service.Path
	}
	return strings.Contains(name, ".accurate.cybozu.") || strings.Contains(route, "-accurate-cybozu-com-")
}

func isCAInjection(key, _ string) bool { return strings.HasPrefix(key, "cert-manager.io/inject-") }

func (c *Cluster) findAccurate(ctx context.Context) (*accurate, error) {
	var (
		found           = &accurate{}
		labelled, named appsv1.DeploymentList
		crd             apiextensionsv1.CustomResourceDefinition
	)
	for _, read := range []func() error{
		func() (err error) {
			found.webhooks, err = c.findWebhooks(ctx, isAccurateHook)
			return err
		},
		func() error {
			return c.Typed.List(ctx, &labelled, client.MatchingLabels{"app.kubernetes.io/name": "accurate"})
		},
		func() error {
			return c.Typed.List(ctx, &named, client.MatchingFields{"metadata.name": "accurate-controller-manager"})
		},
		func() error {
			return client.IgnoreNotFound(c.Typed.Get(ctx, client.ObjectKey{Name: names.SubNamespaceCRD}, &crd))
		},
	} {
		if err := read(); err != nil {
			return nil, fmt.Errorf("look for Accurate: %w", err)
		}
	}

	for _, d := range append(labelled.Items, named.Items...) {
		same := func(other appsv1.Deployment) bool { return other.UID == d.UID }
		if runsAccurate(d) && !slices.ContainsFunc(found.deployments, same) {
			found.deployments = append(found.deployments, d)
		}
	}
	for key, value := range crd.Annotations {
		found.injectsCA = found.injectsCA || isCAInjection(key, value)
	}
	return found, nil
}

// runsAccurate distinguishes Accurate from an application that only shares its name.
func runsAccurate(d appsv1.Deployment) bool {
	hasImage := func(c corev1.Container) bool { return strings.Contains(c.Image, "cybozu-go/accurate") }
	return strings.HasSuffix(d.Name, "controller-manager") ||
		slices.ContainsFunc(d.Spec.Template.Spec.Containers, hasImage)
}

// takeOver returns the steps that disable Accurate, in order.
// The webhooks go first: once Accurate stops, they reject every change to a namespace.
func (a *accurate) takeOver() []step {
	var steps []step
	for _, id := range a.webhooks {
		steps = append(steps, deletion(id, "Accurate's"))
	}
	steps = append(steps, scaleToZero(a.deployments)...)
	if a.injectsCA {
		strip := func(crd *apiextensionsv1.CustomResourceDefinition) { maps.DeleteFunc(crd.Annotations, isCAInjection) }
		steps = append(steps, update(crdID(), "cert-manager no longer injects its CA", strip))
	}
	return steps
}

// conflict returns an error if Pando cannot be installed without taking over.
func (a *accurate) conflict() error {
	var objects []string
	for _, s := range a.takeOver() {
		objects = append(objects, s.Object.String())
	}
	if len(objects) == 0 {
		return nil
	}
	return fmt.Errorf("Accurate is installed on this cluster (%s), and the two would conflict; "+
		"replace it with: pando install --take-over", strings.Join(objects, ", "))
}

// config returns the config file that Accurate mounts, and where it is. The file is empty if there is none.
func (a *accurate) config(ctx context.Context, server client.Reader) (file ConfigFile, err error) {
	for _, d := range a.deployments {
		for _, volume := range d.Spec.Template.Spec.Volumes {
			if volume.ConfigMap == nil {
				continue
			}
			file, err = readConfig(ctx, server, d.Namespace, volume.ConfigMap.Name)
			if err != nil || file.Name != "" {
				return file, err
			}
		}
	}
	return ConfigFile{}, nil
}
