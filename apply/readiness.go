package apply

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/pando-k8s/pando/manifest"
)

// This file decides whether an object is ready. The rules are those of kstatus, corrected where it
// passes too early or waits for something that will not happen.

// waitAnnotation set to "false" makes an object ready as soon as it is applied.
const waitAnnotation = "pando.dev/wait"

const kindJob kindName = "Job.batch"

type readyState int

const (
	progressing readyState = iota
	ready
	failed
)

// verdict is an object's state, and the reason if it is not ready.
type verdict struct {
	state  readyState
	reason string
}

func notYet(format string, args ...any) verdict {
	return verdict{progressing, fmt.Sprintf(format, args...)}
}

// criteria are what readiness needs to know beyond the object itself.
type criteria struct {
	// jobSuccess is Options.WaitForJobs.
	jobSuccess bool
	// needsStatus says that the object's controller reports in a status.
	needsStatus bool
	// sources holds the resourceVersion of each of an Addon's sources, which its status must have caught up with.
	sources sourceVersions
}

type sourceVersions map[manifest.Reference]string

// readiness judges an object, and adds the reasons that its own conditions give.
func readiness(obj *object, c criteria) verdict {
	if isExempt(obj) {
		return verdict{state: ready}
	}
	if c.needsStatus && lacksStatus(obj) {
		return notYet("it has no status yet; see that its controller is running, "+
			`or annotate it with %s: "false"`, waitAnnotation)
	}
	if obj.Object["status"] == nil && obj.Object["spec"] == nil && obj.GetDeletionTimestamp() == nil {
		return verdict{state: ready} // mere data
	}
	obj = withNumericGeneration(obj)
	if reason := cmp.Or(staleGeneration(obj), unreadSource(obj, c.sources)); reason != "" {
		return notYet("%s", reason) // what the status says is about the past, be it good or bad
	}
	v := verdictByKind(obj, c)
	if v.state == ready {
		return verdict{state: ready}
	}
	reasons := []string{v.reason}
	for _, each := range conditionsOf(obj) {
		if each.isBad() && !slices.Contains(reasons, each.message) {
			reasons = append(reasons, each.message)
		}
	}
	v.reason = strings.Join(slices.DeleteFunc(reasons, func(reason string) bool { return reason == "" }), "; ")
	return v
}

// lacksStatus reports whether no controller has written a status. What a CRD gives as a default, such as
// phase: Pending, has no field manager.
func lacksStatus(obj *object) bool {
	if isBlank(obj.Object["status"]) {
		return true
	}
	entries := managedFieldsOf(obj)
	hasWritten := func(entry map[string]any) bool { return valueAt(entry, "fieldsV1", "f:status") != nil }
	return len(entries) > 0 && !slices.ContainsFunc(entries, hasWritten) &&
		len(conditionsOf(obj)) == 0 && valueAt(obj.Object, "status", "observedGeneration") == nil
}

func isExempt(obj *object) bool {
	return text(obj.Object, "metadata", "annotations", waitAnnotation) == "false"
}

func verdictByKind(obj *object, c criteria) verdict {
	kind := kindOf(obj)
	onDelete := text(obj.Object, "spec", "updateStrategy", "type") == "OnDelete"
	switch {
	case kind == kindJob:
		return jobVerdict(obj, c.jobSuccess)
	case obj.GetDeletionTimestamp() != nil:
		return notYet("it is being deleted")
	case kind == kindDeployment && valueAt(obj.Object, "spec", "paused") == true:
		return verdict{state: ready}
	case kind == kindPod && text(obj.Object, "status", "phase") == "Failed":
		return verdict{failed, cmp.Or(text(obj.Object, "status", "message"), "its phase is Failed")}
	case kind == kindDaemonSet && onDelete:
		return podsAvailable(obj, "numberAvailable", integerAt(obj.Object, "status", "desiredNumberScheduled"))
	case kind == kindStatefulSet && onDelete, kind == "ReplicationController":
		return replicasAvailable(obj)
	}
	v := kstatusVerdict(obj)
	switch {
	case v.state != ready:
		return v
	case kind == kindStatefulSet:
		return replicasAvailable(obj)
	case status.GetLegacyConditionsFn(obj) != nil:
		return v
	}
	// Of the conditions that sum up an object, kstatus knows only Ready.
	summary, found := summaryCondition(obj)
	if !found && kind == kindAPIService {
		return notYet("not available")
	}
	for _, each := range conditionsOf(obj) {
		switch {
		// Ready stays true for what was made earlier, while Synced says that the new spec was refused.
		case !each.holds && ((found && each.name == summary.name) || each.name == "Synced"):
			return notYet("%s", cmp.Or(each.message, "its condition "+each.name+" is not true"))
		case each.holds && !found && slices.Contains(errorConditions(), each.name):
			return notYet("%s", cmp.Or(each.message, "its condition "+each.name+" is true"))
		}
	}
	return v
}

func kstatusVerdict(obj *object) verdict {
	result, err := status.Compute(obj)
	switch {
	case err != nil:
		return notYet("its status cannot be read: %v", err)
	case result.Status == status.CurrentStatus:
		return verdict{state: ready}
	case result.Status == status.FailedStatus:
		return verdict{failed, result.Message}
	}
	return notYet("%s", cmp.Or(result.Message, "its status says that it is not ready"))
}

// jobVerdict goes by the Job's pods. Its start time, which is enough for kstatus, is set even if no pod can be made.
func jobVerdict(job *object, needsSuccess bool) verdict {
	for _, each := range conditionsOf(job) {
		switch {
		case each.holds && each.name == "Complete":
			return verdict{state: ready}
		case each.holds && (each.name == "Failed" || each.name == "FailureTarget"):
			return verdict{failed, cmp.Or(each.message, "the Job has failed")}
		}
	}
	active, succeeded := integerAt(job.Object, "status", "active"), integerAt(job.Object, "status", "succeeded")
	switch {
	case job.GetDeletionTimestamp() != nil:
		return notYet("it is being deleted")
	case valueAt(job.Object, "spec", "suspend") == true, valueAt(job.Object, "spec", "parallelism") == int64(0):
		return verdict{state: ready}
	case active+succeeded == 0:
		return notYet("it has no running pod")
	case needsSuccess:
		return notYet("it has not finished: %d active, %d succeeded, %d failed",
			active, succeeded, integerAt(job.Object, "status", "failed"))
	}
	return verdict{state: ready}
}

func replicasAvailable(workload *object) verdict {
	field := "readyReplicas"
	if integerAt(workload.Object, "spec", "minReadySeconds") > 0 {
		field = "availableReplicas"
	}
	return podsAvailable(workload, field, integerAt(workload.Object, "spec", "replicas"))
}

// podsAvailable counts pods of any revision, for a workload that does not replace its own.
func podsAvailable(workload *object, statusField string, want int64) verdict {
	if valueAt(workload.Object, "status", "observedGeneration") == nil {
		return notYet("its controller has not seen it yet")
	}
	if have := integerAt(workload.Object, "status", statusField); have < want {
		return notYet("Available: %d/%d", have, want)
	}
	return verdict{state: ready}
}

// withNumericGeneration reads an observedGeneration that is a string, as Argo Rollouts writes it. A hash is dropped.
func withNumericGeneration(obj *object) *object {
	written, isText := valueAt(obj.Object, "status", "observedGeneration").(string)
	if !isText {
		return obj
	}
	obj = editableCopy(obj)
	if n, err := strconv.ParseInt(written, 10, 64); err == nil {
		setAt(obj.Object, n, "status", "observedGeneration")
	} else {
		deleteAt(obj.Object, "status", "observedGeneration")
	}
	return obj
}

// staleGeneration says why the status is about an earlier spec, or returns "".
func staleGeneration(obj *object) string {
	generation := obj.GetGeneration()
	observed, reported := valueAt(obj.Object, "status", "observedGeneration").(int64)
	if reported && observed < generation {
		return fmt.Sprintf("its controller has not seen generation %d yet", generation)
	}
	if status.GetLegacyConditionsFn(obj) != nil {
		return "" // a built-in condition keeps the generation at which it last changed
	}
	latest, found := summaryCondition(obj)
	for _, each := range conditionsOf(obj) {
		if !found && !reported && each.generation > latest.generation {
			latest = each
		}
	}
	if latest.generation > 0 && latest.generation < generation {
		return fmt.Sprintf("its condition %s is about generation %d, not %d", latest.name, latest.generation, generation)
	}
	return ""
}

// unreadSource names a source that has changed since the Addon's status was written, or returns "".
func unreadSource(addon *object, current sourceVersions) string {
	for _, entry := range mapsAt(addon.Object, "status", "sources") {
		source := manifest.Reference{Kind: text(entry, "kind"), Name: text(entry, "name")}
		read := text(entry, "resourceVersion")
		if version, known := current[source]; known && version != read {
			if order, err := resourceversion.CompareResourceVersion(read, version); err != nil || order < 0 {
				return fmt.Sprintf("the operator has not read the new %s %s yet", source.Kind, source.Name)
			}
		}
	}
	return ""
}

// condition is an entry of status.conditions.
type condition struct {
	name, message string
	holds         bool
	generation    int64 // 0 if it names none
}

func conditionsOf(obj *object) (all []condition) {
	for _, entry := range mapsAt(obj.Object, "status", "conditions") {
		all = append(all, condition{
			name: text(entry, "type"), message: text(entry, "message"), holds: text(entry, "status") == "True",
			generation: integerAt(entry, "observedGeneration"),
		})
	}
	return all
}

func (c condition) isBad() bool {
	badIfTrue := append(errorConditions(), "ReplicaFailure", "Stalled", "FailureTarget", "Reconciling", "Suspended")
	return c.holds == slices.Contains(badIfTrue, c.name)
}

// errorConditions are those by which a custom resource without a summary condition says that it does not work.
func errorConditions() []string { return []string{"Failed", "Degraded", "Error"} }

// summaryCondition returns the condition that says whether the object as a whole works.
func summaryCondition(obj *object) (summary condition, found bool) {
	conditions := conditionsOf(obj)
	for _, name := range []string{"Ready", "Available", "Programmed", "Accepted", "Healthy", "Reconciled"} {
		if i := slices.IndexFunc(conditions, func(c condition) bool { return c.name == name }); i >= 0 {
			return conditions[i], true
		}
	}
	return condition{}, false
}

// integerAt reads a number, also one in a string. It returns 0 for anything else.
func integerAt(value any, path ...string) int64 {
	n, isNumber := valueAt(value, path...).(int64)
	if !isNumber {
		n, _ = strconv.ParseInt(text(value, path...), 10, 64)
	}
	return n
}
