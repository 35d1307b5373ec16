package wait

import (
	"context"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/pando-k8s/pando/apply/internal/fetch"
	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/parallel"
	"github.com/pando-k8s/pando/apply/internal/readiness"
	"github.com/pando-k8s/pando/kube"
)

// addPodProblems adds to a workload's error what is wrong with one of its pods, if that can be read quickly.
func (w *Waiter) addPodProblems(ctx context.Context, targets []*Target) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	// This only adds detail, so its own errors are ignored.
	_ = parallel.Each(ctx, targets, func(ctx context.Context, t *Target) error {
		if t.Err == nil || t.last == nil {
			return nil
		}
		problem := w.podProblem(ctx, t.last)
		if problem == "" && meta.PodSpecPath(meta.KindOf(t.last)) != nil {
			problem = w.creationFailure(ctx, t)
		}
		if problem != "" && !strings.Contains(t.Err.Error(), problem) {
			t.Err = fmt.Errorf("%w; %s", t.Err, problem)
		}
		return nil
	})
}

func (w *Waiter) podProblem(ctx context.Context, workload *meta.Object) (found string) {
	if meta.KindOf(workload) == meta.KindPod {
		if problem := readiness.PodProblem(workload); problem != "" {
			return "it " + problem
		}
		return ""
	}
	var spec metav1.LabelSelector
	fields := jsontree.Map(workload.Object, "spec", "selector")
	if meta.PodSpecPath(meta.KindOf(workload)) == nil ||
		runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &spec) != nil {
		return ""
	}
	selector, err := metav1.LabelSelectorAsSelector(&spec)
	if err != nil || selector.Empty() {
		return ""
	}
	opts := kube.ListOptions{LabelSelector: selector.String()}
	_ = w.reader.List(ctx, meta.PodResource(), []string{workload.GetNamespace()}, opts, func(pod *meta.Object) error {
		if problem := readiness.PodProblem(pod); problem != "" {
			found = "pod " + pod.GetName() + " " + problem
			return fetch.ErrStop
		}
		return nil
	})
	return found
}

// creationFailure says why a workload's controller cannot create pods, which a Job, a StatefulSet and a DaemonSet
// report only in an Event.
func (w *Waiter) creationFailure(ctx context.Context, t *Target) (message string) {
	opts := eventsOf(t)
	opts.FieldSelector += ",reason=FailedCreate"
	_ = w.reader.List(ctx, eventResource(), []string{opts.Namespace}, opts, func(event *meta.Object) error {
		message = jsontree.Text(event.Object, "message") // Events are named, and so listed, by their time
		return nil
	})
	return message
}

func eventResource() kube.Resource {
	return kube.Resource{Version: "v1", Kind: "Event", Plural: "events", Namespaced: true}
}

func eventsOf(t *Target) kube.ListOptions {
	return kube.ListOptions{Namespace: t.id.Namespace, FieldSelector: "involvedObject.uid=" + string(t.uid)}
}
