package tenants

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/tenancy"
)

// begin takes back a Ready from before the namespace was deleted. A new SubNamespace reads Reconciling by its schema.
func (p *pass) begin(ctx context.Context, claim *v2.SubNamespace) error {
	if claim.Status.State != v2.StateReady {
		return nil
	}
	return p.report(ctx, claim, tenancy.Problem{Reason: tenancy.ReasonProgressing, Message: "creating the namespace and its copies"})
}

// report writes the status that follows from problems, unless claim has it already.
func (p *pass) report(ctx context.Context, claim *v2.SubNamespace, problems ...tenancy.Problem) error {
	latest := p.claims.Get(claim.Namespace, claim.Name)
	if latest == nil || latest.UID != claim.UID || latest.Generation != claim.Generation {
		return nil // its event brings another pass
	}
	status := tenancy.Status(latest, problems, metav1.Now())
	if equality.Semantic.DeepEqual(status, latest.Status) {
		return nil
	}
	if p.retry && status.State == latest.Status.State && time.Since(p.memory.failureReported) < time.Second {
		return nil // a cause that is worded anew on each try must not make a loop of status and retry
	}
	if p.retry {
		p.memory.failureReported = time.Now()
	}
	written, err := p.applyStatus(ctx, claim, status)
	if err == nil && len(written.Status.Conditions) > len(status.Conditions) {
		// An apply removes only what it owns, and admission has not given us these conditions. Take them over first.
		takeOver := tenancy.Status(latest, []tenancy.Problem{{Reason: tenancy.ReasonProgressing, Message: "finishing"}}, metav1.Now())
		if _, err = p.applyStatus(ctx, claim, takeOver); err == nil {
			_, err = p.applyStatus(ctx, claim, status)
		}
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("write the status of SubNamespace %s/%s: %w", claim.Namespace, claim.Name, err)
	}
	switch {
	case status.State == v2.StateStalled:
		p.warn(claim, tenancy.Problem{Reason: status.Conditions[0].Reason, Message: status.Conditions[0].Message})
	case latest.Status.State == v2.StateStalled && status.State == v2.StateReady:
		p.recorder.Eventf(claim, corev1.EventTypeNormal, "Ready", "Reconcile", "namespace %s has all that it inherits", p.name)
	}
	return nil
}

func (p *pass) applyStatus(ctx context.Context, claim *v2.SubNamespace, status v2.SubNamespaceStatus) (*v2.SubNamespace, error) {
	body, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&v2.SubNamespace{
		TypeMeta:   claim.TypeMeta,
		ObjectMeta: metav1.ObjectMeta{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
		Status:     status,
	})
	if err != nil {
		return nil, err
	}
	return p.claims.Record(p.claims.Client(claim.Namespace).ApplyStatus(ctx, claim.Name, &unstructured.Unstructured{Object: body}, applyOptions()))
}

// announce tells of the new problems of a namespace that has no SubNamespace to hold a status.
func (p *pass) announce(ns *tenancy.Namespace, problems []tenancy.Problem) {
	// The Event is put into the namespace itself, where its tenants can read it.
	about := &corev1.ObjectReference{APIVersion: "v1", Kind: "Namespace", Namespace: ns.Name, Name: ns.Name, UID: ns.UID}
	for _, problem := range problems {
		if problem.Stalls() && !slices.Contains(p.memory.announced, problem) {
			p.warn(about, problem)
		}
	}
	p.memory.announced = problems
}

// announceInvalid puts an Event on each source whose mode has become invalid, where its author will look.
// An empty mode gets none: charts write that for "off".
func (p *pass) announceInvalid(sources []task) {
	var problems []tenancy.Problem
	for _, t := range sources {
		if t.Live.Annotations[v2.AnnotationPropagate] == "" {
			continue
		}
		problem := tenancy.InvalidMode(t.Kind, t.Live)
		problems = append(problems, problem)
		if !slices.Contains(p.memory.invalid, problem) {
			about := &corev1.ObjectReference{Namespace: t.Namespace, Name: t.Name, UID: t.Live.UID}
			about.SetGroupVersionKind(t.objects.gvk)
			p.warn(about, problem)
		}
	}
	p.memory.invalid = problems
}

func (p *pass) warn(about runtime.Object, problem tenancy.Problem) {
	p.log.Info("stalled", "namespace", p.name, "reason", problem.Reason, "message", problem.Message)
	p.recorder.Eventf(about, corev1.EventTypeWarning, problem.Reason, "Reconcile", "%s", problem.Message)
}
