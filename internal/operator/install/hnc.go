package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/operator/names"
	"github.com/pando-k8s/pando/internal/poll"
	"github.com/pando-k8s/pando/internal/tenancy/hnc"
	"github.com/pando-k8s/pando/manifest"
)

const (
	// hncCRD tells that HNC is or was on a cluster, and has the record of the take-over.
	hncCRD = "hierarchyconfigurations." + hnc.Group
	// annotationTakeOver is that record. HNC's objects outlive the take-over, and converting them a second time
	// would bring back the namespaces that were deleted since.
	annotationTakeOver = "pando.dev/take-over"
	takeOverStarted    = "v1/started"
	takeOverFinished   = "v1/finished"
)

// hncInstall is the parts of HNC that were found on a cluster. The zero value is none.
type hncInstall struct {
	found       bool
	record      string
	webhooks    []apply.ObjectID
	apiServices []apply.ObjectID
	deployments []appsv1.Deployment // stopped ones too
	// besidePando is set if Pando's webhooks for tenants are installed as well.
	besidePando bool
}

// findHNC looks for HNC, unless the operator leaves tenancy to it.
func (c *Cluster) findHNC(ctx context.Context, controllers Controllers) (h *hncInstall, err error) {
	if h = (&hncInstall{}); !controllers.Has(Tenants) {
		return h, nil
	}
	if h.record, h.found, err = c.takeOverRecord(ctx); err != nil || !h.found {
		return h, err
	}
	var deployments appsv1.DeploymentList
	if err := c.Typed.List(ctx, &deployments); err != nil {
		return nil, fmt.Errorf("look for HNC: %w", err)
	}
	h.deployments = slices.DeleteFunc(deployments.Items, func(d appsv1.Deployment) bool { return hncManager(d) == nil })
	if h.webhooks, err = c.findWebhooks(ctx, func(name string, _ admissionv1.WebhookClientConfig) bool {
		return strings.HasSuffix(name, "."+hnc.Group)
	}); err != nil {
		return nil, fmt.Errorf("look for HNC: %w", err)
	}
	service := apply.ObjectID{
		APIVersion: "apiregistration.k8s.io/v1", Kind: "APIService", Name: "v1alpha2.resources." + hnc.Group,
	}
	served, serviceErr := c.exists(ctx, service)
	if served {
		h.apiServices = append(h.apiServices, service)
	}
	h.besidePando, err = c.exists(ctx, webhookID("ValidatingWebhookConfiguration", names.Webhooks))
	return h, errors.Join(serviceErr, err)
}

func (c *Cluster) exists(ctx context.Context, id apply.ObjectID) (bool, error) {
	err := c.Typed.Get(ctx, client.ObjectKey{Namespace: id.Namespace, Name: id.Name}, emptyObject(id))
	if client.IgnoreNotFound(err) != nil {
		return false, fmt.Errorf("read %s: %w", id, err)
	}
	return err == nil, nil
}

// takeOverRecord returns how far a take-over from HNC has come, and whether the cluster has HNC's CRD.
func (c *Cluster) takeOverRecord(ctx context.Context) (record string, found bool, err error) {
	crd := &apiextensionsv1.CustomResourceDefinition{}
	if err := c.Typed.Get(ctx, client.ObjectKey{Name: hncCRD}, crd); err != nil {
		return "", false, client.IgnoreNotFound(err)
	}
	switch record = crd.Annotations[annotationTakeOver]; record {
	case "", takeOverStarted, takeOverFinished:
		return record, true, nil
	default:
		return "", true, fmt.Errorf("CustomResourceDefinition %s has %s=%q, which a newer Pando wrote; use that one",
			hncCRD, annotationTakeOver, record)
	}
}

func recordTakeOver(record, note string) step {
	id := crdID()
	id.Name = hncCRD
	return update(id, note, func(crd *apiextensionsv1.CustomResourceDefinition) {
		metav1.SetMetaDataAnnotation(&crd.ObjectMeta, annotationTakeOver, record)
	})
}

// hncManager returns the container of d that runs HNC, or nil.
func hncManager(d appsv1.Deployment) *corev1.Container {
	named := strings.HasSuffix(strings.TrimSuffix(d.Name, "-ha"), "hnc-controller-manager")
	containers := d.Spec.Template.Spec.Containers
	i := slices.IndexFunc(containers, func(c corev1.Container) bool {
		return strings.Contains(c.Image, "hnc-manager") || named && (c.Name == "manager" || len(containers) == 1)
	})
	if i < 0 {
		return nil
	}
	return &containers[i]
}

// flags returns those of the manager that runs the controllers.
func (h *hncInstall) flags() (hnc.Flags, error) {
	for _, d := range h.deployments {
		manager := hncManager(d)
		args := slices.Concat(manager.Command, manager.Args)
		if slices.Contains(args, "--webhooks-only") || slices.Contains(args, "--webhooks-only=true") {
			continue
		}
		flags, err := hnc.ParseFlags(args)
		if err != nil {
			err = fmt.Errorf("Deployment %s/%s: %w", d.Namespace, d.Name, err)
		}
		return flags, err
	}
	return hnc.AssumedFlags(), nil
}

var errTakeOverUnfinished = errors.New("the take-over from HNC was interrupted; " +
	"finish it with: pando install --take-over")

// conflict says why a cluster should not have Pando without taking over, or is nil.
func (h *hncInstall) conflict() error {
	if h.record == takeOverStarted {
		return errTakeOverUnfinished
	}
	var objects []string
	for _, s := range h.disable(0) {
		objects = append(objects, s.Object.String())
	}
	if len(objects) == 0 {
		return nil
	}
	return fmt.Errorf("HNC is installed on this cluster (%s), and the two would conflict; "+
		"replace it with: pando install --take-over", strings.Join(objects, ", "))
}

func (h *hncInstall) unconverted() bool { return h.found && h.record != takeOverFinished }

// retired reports whether HNC is converted and stopped once this install has done its part.
func (h *hncInstall) retired(takeOver bool) bool {
	return h.found && (takeOver || h.record == takeOverFinished && h.conflict() == nil)
}

// checkHNC says why an install cannot go ahead. One that upgrades a Pando beside HNC only gets a warning.
func (j *job) checkHNC(h *hncInstall, accurate *accurate, takeOver bool) error {
	converts := takeOver && h.unconverted()
	switch conflict := h.conflict(); {
	case converts && accurate.conflict() != nil:
		return errors.New("both Accurate and HNC are on this cluster, and only one can be taken over; " +
			"remove the other, and if that is HNC, its CRDs too")
	case converts && h.besidePando:
		return errors.New("Pando's operator must not act on half-converted trees; first remove it with " +
			"pando uninstall, which leaves its config and every namespace and copy")
	case takeOver, conflict == nil:
	case h.besidePando && h.record != takeOverStarted:
		j.result.Warnings = append(j.result.Warnings, manifest.Warning{Message: conflict.Error()})
	default:
		return conflict
	}
	return nil
}

// disable returns the steps that stop HNC, in order. Its APIService goes first, since no namespace can be deleted
// while one is unavailable. Its webhooks go last: without them, a running HNC would let the admin of any namespace
// choose a parent, and so get its Secrets.
func (h *hncInstall) disable(timeout time.Duration) []step {
	var steps []step
	for _, id := range h.apiServices {
		steps = append(steps, deletion(id, "HNC's"))
	}
	steps = append(steps, scaleToZero(h.deployments)...)
	for _, id := range h.webhooks {
		deleted := deletion(id, "HNC's")
		steps = append(steps, step{deleted.Change, func(ctx context.Context, server client.Client) error {
			if err := h.awaitStopped(ctx, server, timeout); err != nil {
				return err
			}
			return deleted.perform(ctx, server)
		}})
	}
	return steps
}

// awaitStopped returns once no pod of HNC's can write any more.
func (h *hncInstall) awaitStopped(ctx context.Context, server client.Reader, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return poll.Until(ctx, 200*time.Millisecond, func() error {
		for _, d := range h.deployments {
			var pods corev1.PodList
			err := server.List(ctx, &pods, client.InNamespace(d.Namespace),
				client.MatchingLabels(d.Spec.Template.Labels))
			if err != nil {
				return fmt.Errorf("look for HNC's pods: %w", err)
			}
			for _, pod := range pods.Items {
				ended := pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
				if strings.HasPrefix(pod.Name, d.Name+"-") && !ended {
					return fmt.Errorf("HNC's pod %s/%s has not stopped; keep whatever deploys HNC from starting it, "+
						"and take over again", pod.Namespace, pod.Name)
				}
			}
		}
		return nil
	})
}
