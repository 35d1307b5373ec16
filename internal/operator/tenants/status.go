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

// resetReady clears a Ready state from before the namespace was deleted. A new SubNamespace defaults to Reconciling.
func (r *reconciliation) resetReady(ctx context.Context, sub *v2.SubNamespace) error {
	if sub.Status.State != v2.StateReady {
		return nil
	}
	return r.writeStatus(ctx, sub, tenancy.Progressing("creating the namespace and its copies"))
}

// writeStatus writes the status that follows from problems, unless sub has it already.
func (r *reconciliation) writeStatus(ctx context.Context, sub *v2.SubNamespace, problems ...tenancy.Problem) error {
	latest := r.subNamespaces.Get(sub.Namespace, sub.Name)
	if latest == nil || latest.UID != sub.UID || latest.Generation != sub.Generation {
		return nil // its watch event triggers another reconcile
	}
	status := tenancy.Status(latest, problems, metav1.Now())
	if equality.Semantic.DeepEqual(status, latest.Status) {
		return nil
	}
	if r.retry && status.State == latest.Status.State && time.Since(r.state.failureReported) < time.Second {
		return nil // a message that differs on each try must not cause a loop of status updates and retries
	}
	if r.retry {
		r.state.failureReported = time.Now()
	}
	written, err := r.applyStatus(ctx, sub, status)
	if err == nil && len(written.Status.Conditions) > len(status.Conditions) {
		// An apply removes only what it owns, and admission has not given us these conditions. Take them over first.
		takeOver := tenancy.Status(latest, []tenancy.Problem{tenancy.Progressing("finishing")}, metav1.Now())
		if _, err = r.applyStatus(ctx, sub, takeOver); err == nil {
			_, err = r.applyStatus(ctx, sub, status)
		}
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("write the status of SubNamespace %s/%s: %w", sub.Namespace, sub.Name, err)
	}
	switch {
	case status.State == v2.StateStalled:
		r.warn(sub, tenancy.Problem{Reason: status.Conditions[0].Reason, Message: status.Conditions[0].Message})
	case latest.Status.State == v2.StateStalled && status.State == v2.StateReady:
		r.recorder.Eventf(sub, corev1.EventTypeNormal, "Ready", "Reconcile",
			"namespace %s has all that it inherits", r.name)
	}
	return nil
}

func (r *reconciliation) applyStatus(
	ctx context.Context, sub *v2.SubNamespace, status v2.SubNamespaceStatus,
) (*v2.SubNamespace, error) {
	body, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&v2.SubNamespace{
		TypeMeta:   sub.TypeMeta,
		ObjectMeta: metav1.ObjectMeta{Namespace: sub.Namespace, Name: sub.Name, UID: sub.UID},
		Status:     status,
	})
	if err != nil {
		return nil, err
	}
	u := &unstructured.Unstructured{Object: body}
	return r.subNamespaces.Record(r.subNamespaces.Client(sub.Namespace).ApplyStatus(ctx, sub.Name, u, applyOptions()))
}

// recordProblems records Events for the new problems of a namespace that has no SubNamespace, and so no status.
func (r *reconciliation) recordProblems(ns *tenancy.Namespace, problems []tenancy.Problem) {
	// The Event is put into the namespace itself, where its tenants can read it.
	about := &corev1.ObjectReference{
		APIVersion: "v1", Kind: "Namespace", Namespace: ns.Name, Name: ns.Name, UID: ns.UID,
	}
	for _, problem := range problems {
		if problem.Stalls() && !slices.Contains(r.state.reported, problem) {
			r.warn(about, problem)
		}
	}
	r.state.reported = problems
}

// recordInvalidSources puts an Event on each source whose mode or selector has become invalid,
// where its author will look.
func (r *reconciliation) recordInvalidSources(sources []task) {
	var problems []tenancy.Problem
	for _, t := range sources {
		problem, found := r.rules.SourceProblem(r.hierarchy(), t.Kind, t.Live)
		if !found {
			continue
		}
		problems = append(problems, problem)
		if !slices.Contains(r.state.invalid, problem) {
			about := &corev1.ObjectReference{Namespace: t.Namespace, Name: t.Name, UID: t.Live.UID}
			about.SetGroupVersionKind(t.objects.gvk)
			r.warn(about, problem)
		}
	}
	r.state.invalid = problems
}

func (r *reconciliation) warn(about runtime.Object, problem tenancy.Problem) {
	r.log.Info("stalled", "namespace", r.name, "reason", problem.Reason, "message", problem.Message)
	r.recorder.Eventf(about, corev1.EventTypeWarning, problem.Reason, "Reconcile", "%s", problem.Message)
}
