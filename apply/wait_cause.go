package apply

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/pando-k8s/pando/kube"
)

// blamePods adds to a workload's error what is wrong with one of its pods, if that can be seen quickly.
func (r *run) blamePods(ctx context.Context, targets []*target) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	_ = each(ctx, targets, func(ctx context.Context, t *target) error { // the errors stand without this
		if t.err == nil || t.last == nil {
			return nil
		}
		trouble := r.troubleOfPods(ctx, t.last)
		if trouble == "" && podSpecPath(kindOf(t.last)) != nil {
			trouble = r.creationFailure(ctx, t)
		}
		if trouble != "" && !strings.Contains(t.err.Error(), trouble) {
			t.err = fmt.Errorf("%w; %s", t.err, trouble)
		}
		return nil
	})
}

func (r *run) troubleOfPods(ctx context.Context, workload *object) (found string) {
	if kindOf(workload) == kindPod {
		if trouble := podTrouble(workload); trouble != "" {
			return "it " + trouble
		}
		return ""
	}
	var spec metav1.LabelSelector
	if podSpecPath(kindOf(workload)) == nil ||
		runtime.DefaultUnstructuredConverter.FromUnstructured(mapAt(workload.Object, "spec", "selector"), &spec) != nil {
		return ""
	}
	selector, err := metav1.LabelSelectorAsSelector(&spec)
	if err != nil || selector.Empty() {
		return ""
	}
	opts := kube.ListOptions{LabelSelector: selector.String()}
	_ = r.list(ctx, podResource(), []string{workload.GetNamespace()}, opts, func(pod *object) error { // likewise
		if trouble := podTrouble(pod); trouble != "" {
			found = "pod " + pod.GetName() + " " + trouble
			return errStopListing
		}
		return nil
	})
	return found
}

// creationFailure says why a workload's controller cannot create pods, which a Job, a StatefulSet and a DaemonSet
// report only in an Event.
func (r *run) creationFailure(ctx context.Context, t *target) (message string) {
	opts := eventsOf(t)
	opts.FieldSelector += ",reason=FailedCreate"
	// The wait's error stands without this.
	_ = r.list(ctx, eventResource(), []string{opts.Namespace}, opts, func(event *object) error {
		message = text(event.Object, "message") // Events are named, and so listed, by their time
		return nil
	})
	return message
}

func eventResource() kube.Resource {
	return kube.Resource{Version: "v1", Kind: "Event", Plural: "events", Namespaced: true}
}

func eventsOf(t *target) kube.ListOptions {
	return kube.ListOptions{Namespace: t.id.Namespace, FieldSelector: "involvedObject.uid=" + string(t.uid)}
}

// podTrouble says what keeps a pod from being ready, or "".
func podTrouble(pod *object) string {
	if text(pod.Object, "spec", "nodeName") == "" {
		for _, condition := range mapsAt(pod.Object, "status", "conditions") {
			if text(condition, "type") == "PodScheduled" && text(condition, "message") != "" {
				return "cannot be scheduled: " + text(condition, "message")
			}
		}
		return "has not been given a node"
	}
	for _, list := range []string{"initContainerStatuses", "containerStatuses"} {
		for _, container := range mapsAt(pod.Object, "status", list) {
			if waiting := mapAt(container, "state", "waiting"); waiting != nil {
				return strings.TrimSuffix(fmt.Sprintf("has container %s in %s: %s",
					text(container, "name"), cmp.Or(text(waiting, "reason"), "Waiting"), text(waiting, "message")), ": ")
			}
			if container["ready"] == false {
				return fmt.Sprintf("has container %s not ready", text(container, "name"))
			}
		}
	}
	return ""
}
