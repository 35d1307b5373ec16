package readiness

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
)

// CheckJob checks a Job by its pods. Its start time, which is enough for kstatus, is set even if no pod can be
// created.
func CheckJob(job *meta.Object, needsSuccess bool) Result {
	for _, each := range conditionsOf(job) {
		switch {
		case each.isTrue && each.name == "Complete":
			return Result{State: Ready}
		case each.isTrue && (each.name == "Failed" || each.name == "FailureTarget"):
			return Result{Failed, cmp.Or(each.message, "the Job has failed")}
		}
	}
	active, succeeded := integerAt(job.Object, "status", "active"), integerAt(job.Object, "status", "succeeded")
	switch {
	case job.GetDeletionTimestamp() != nil:
		return notYet("it is being deleted")
	case jsontree.Get(job.Object, "spec", "suspend") == true,
		jsontree.Get(job.Object, "spec", "parallelism") == int64(0):
		return Result{State: Ready}
	case active+succeeded == 0:
		return notYet("it has no running pod")
	case needsSuccess:
		return notYet("it has not finished: %d active, %d succeeded, %d failed",
			active, succeeded, integerAt(job.Object, "status", "failed"))
	}
	return Result{State: Ready}
}

func replicasAvailable(workload *meta.Object) Result {
	field := "readyReplicas"
	if integerAt(workload.Object, "spec", "minReadySeconds") > 0 {
		field = "availableReplicas"
	}
	return podsAvailable(workload, field, integerAt(workload.Object, "spec", "replicas"))
}

// podsAvailable counts pods of any revision, for a workload that does not replace its own.
func podsAvailable(workload *meta.Object, statusField string, want int64) Result {
	if jsontree.Get(workload.Object, "status", "observedGeneration") == nil {
		return notYet("its controller has not seen it yet")
	}
	if have := integerAt(workload.Object, "status", statusField); have < want {
		return notYet("Available: %d/%d", have, want)
	}
	return Result{State: Ready}
}

// PodProblem says why a pod is not ready, or returns "".
func PodProblem(pod *meta.Object) string {
	if jsontree.Text(pod.Object, "spec", "nodeName") == "" {
		for _, condition := range jsontree.Maps(pod.Object, "status", "conditions") {
			if jsontree.Text(condition, "type") == "PodScheduled" && jsontree.Text(condition, "message") != "" {
				return "cannot be scheduled: " + jsontree.Text(condition, "message")
			}
		}
		return "has not been given a node"
	}
	for _, list := range []string{"initContainerStatuses", "containerStatuses"} {
		for _, container := range jsontree.Maps(pod.Object, "status", list) {
			if waiting := jsontree.Map(container, "state", "waiting"); waiting != nil {
				name, reason := jsontree.Text(container, "name"), cmp.Or(jsontree.Text(waiting, "reason"), "Waiting")
				problem := fmt.Sprintf("has container %s in %s: %s", name, reason, jsontree.Text(waiting, "message"))
				return strings.TrimSuffix(problem, ": ")
			}
			if container["ready"] == false {
				return fmt.Sprintf("has container %s not ready", jsontree.Text(container, "name"))
			}
		}
	}
	return ""
}
