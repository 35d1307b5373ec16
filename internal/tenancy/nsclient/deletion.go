package nsclient

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/tenancy"
	"github.com/pando-k8s/pando/kube"
)

// deletion is one run that deletes namespaces, and tracks which of them are gone.
type deletion struct {
	*Client
	DeleteOptions
	// namespaces has each namespace before those below it.
	namespaces []*tenancy.Namespace
	presence   map[string]presence
}

type presence int

const (
	present presence = iota
	gone
	// unknown is for a namespace of which the user can learn nothing more.
	unknown
)

func (d *deletion) finished() bool {
	return !slices.ContainsFunc(d.namespaces, func(ns *tenancy.Namespace) bool { return d.presence[ns.Name] != gone })
}

// deleteOne returns once the namespace is terminating.
func (d *deletion) deleteOne(ctx context.Context, ns *tenancy.Namespace) error {
	if d.Wait {
		elsewhere := func(other *tenancy.Namespace) bool { return other.Parent() != ns.Name }
		if err := d.awaitGone(ctx, slices.DeleteFunc(slices.Clone(d.namespaces), elsewhere)); err != nil {
			return err
		}
	}
	if ns.Parent() != "" {
		if err := d.deleteSubNamespaceAndWait(ctx, ns); err != nil {
			return err
		}
	}
	// A root, and a namespace that was attached by its label alone, have no SubNamespace to delete them.
	left, err := d.namespace(ctx, ns.Name)
	if err != nil || left.Terminating || left.UID != ns.UID || left.Parent() != ns.Parent() {
		return ignoreInvisible(err)
	}
	unchanged := kube.DeleteOptions{UID: left.UID, ResourceVersion: left.ResourceVersion}
	return d.kube.Delete(ctx, namespaceRef(ns.Name), unchanged)
}

// deleteSubNamespaceAndWait deletes the SubNamespace of ns, and waits until the operator has removed its finalizer.
func (d *deletion) deleteSubNamespaceAndWait(ctx context.Context, ns *tenancy.Namespace) error {
	if err := d.deleteSubNamespace(ctx, ns.Parent(), ns.Name); err != nil {
		return err
	}
	return await(ctx, d.Timeout, operatorAdvice, func(ctx context.Context) (string, error) {
		sub, err := d.subNamespace(ctx, ns.Parent(), ns.Name)
		if sub == nil || sub.DeletionTimestamp == nil {
			return "", err
		}
		return fmt.Sprintf("SubNamespace %s/%s is still there, with the finalizers %s",
			ns.Parent(), ns.Name, strings.Join(sub.Finalizers, ", ")), nil
	})
}

// awaitGone checks the lowest namespaces first, since a tenant can check one only while its parent exists.
func (d *deletion) awaitGone(ctx context.Context, namespaces []*tenancy.Namespace) error {
	const advice = "see that the controllers of its finalizers are running, and run this command again"
	return await(ctx, d.Timeout, advice, func(ctx context.Context) (pending string, err error) {
		for _, ns := range slices.Backward(namespaces) {
			if d.presence[ns.Name] != present {
				continue
			}
			if d.presence[ns.Name], pending, err = d.check(ctx, ns); pending != "" || err != nil {
				return pending, err
			}
		}
		return "", nil
	})
}

// check returns whether a namespace is gone, or why it is still present.
func (d *deletion) check(ctx context.Context, ns *tenancy.Namespace) (_ presence, why string, _ error) {
	u, err := d.kube.Get(ctx, namespaceRef(ns.Name))
	switch {
	case apierrors.IsForbidden(err):
		return d.checkByDryRun(ctx, ns)
	case apierrors.IsNotFound(err), err == nil && u.GetUID() != ns.UID:
		return gone, "", nil
	case err != nil:
		return present, "", err
	case u.GetDeletionTimestamp() == nil:
		return present, "", fmt.Errorf("namespace %s has just been moved, and stays; see 'pando ns tree'", ns.Name)
	}
	live := &corev1.Namespace{}
	err = runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, live)
	return present, tenancy.WhyTerminating(live), err
}

// checkByDryRun is for a tenant, who loses access to a namespace long before it is gone.
// The operator answers a probe, which is the dry run of creating the SubNamespace.
func (d *deletion) checkByDryRun(ctx context.Context, ns *tenancy.Namespace) (_ presence, why string, _ error) {
	if ns.Parent() == "" {
		return unknown, "", nil
	}
	probe := map[string]string{tenancy.AnnotationProbe: "true"}
	err := d.postSubNamespace(ctx, metav1.ObjectMeta{Namespace: ns.Parent(), Name: ns.Name, Annotations: probe},
		v2.SubNamespaceSpec{}, kube.WriteOptions{DryRun: true})
	switch cause, terminating := apierrors.StatusCause(err, tenancy.CauseTerminating); {
	case terminating:
		return present, cause.Message, nil
	case apierrors.HasStatusCause(err, tenancy.CauseNotTerminating):
		return gone, "", nil
	case err == nil, apierrors.IsAlreadyExists(err), isInvisible(err): // an older operator gives no answer
		return unknown, "", nil
	default:
		return present, "", err
	}
}
