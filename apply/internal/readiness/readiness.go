// Package readiness decides whether an object is ready. The rules are those of kstatus, corrected where kstatus
// passes too early or waits for something that will not happen.
package readiness

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/manifest"
)

// waitAnnotation set to "false" makes an object ready as soon as it is applied.
const waitAnnotation = "pando.dev/wait"

// State says whether an object is ready, has failed, or is still progressing.
type State int

// The states.
const (
	Progressing State = iota
	Ready
	Failed
)

// Result is an object's state, and the reason if it is not ready.
type Result struct {
	State  State
	Reason string
}

func notYet(format string, args ...any) Result {
	return Result{Progressing, fmt.Sprintf(format, args...)}
}

// Criteria are what readiness needs to know beyond the object itself.
type Criteria struct {
	// JobSuccess makes a Job ready only once it has succeeded.
	JobSuccess bool
	// NeedsStatus says that the object's controller reports in a status.
	NeedsStatus bool
	// Sources holds the resourceVersion of each of an Addon's sources, which its status must have caught up with.
	Sources SourceVersions
}

// SourceVersions maps the sources of an Addon to their resourceVersions.
type SourceVersions map[manifest.Reference]string

// Check returns the state of an object, with the reasons that its own conditions give.
func Check(obj *meta.Object, c Criteria) Result {
	if IsExempt(obj) {
		return Result{State: Ready}
	}
	if c.NeedsStatus && LacksStatus(obj) {
		return notYet("it has no status yet; see that its controller is running, "+
			`or annotate it with %s: "false"`, waitAnnotation)
	}
	if obj.Object["status"] == nil && obj.Object["spec"] == nil && obj.GetDeletionTimestamp() == nil {
		return Result{State: Ready} // it only has data, as a ConfigMap does
	}
	obj = withNumericGeneration(obj)
	if reason := cmp.Or(staleGeneration(obj), unreadSource(obj, c.Sources)); reason != "" {
		return notYet("%s", reason) // the status is outdated, whether it is good or bad
	}
	v := checkByKind(obj, c)
	if v.State == Ready {
		return Result{State: Ready}
	}
	reasons := []string{v.Reason}
	for _, each := range conditionsOf(obj) {
		if each.isBad() && !slices.Contains(reasons, each.message) {
			reasons = append(reasons, each.message)
		}
	}
	v.Reason = strings.Join(slices.DeleteFunc(reasons, func(reason string) bool { return reason == "" }), "; ")
	return v
}

// LacksStatus reports whether no controller has written a status. What a CRD gives as a default, such as
// phase: Pending, has no field manager.
func LacksStatus(obj *meta.Object) bool {
	if jsontree.IsBlank(obj.Object["status"]) {
		return true
	}
	entries := meta.ManagedFields(obj)
	hasWritten := func(entry map[string]any) bool { return jsontree.Get(entry, "fieldsV1", "f:status") != nil }
	return len(entries) > 0 && !slices.ContainsFunc(entries, hasWritten) &&
		len(conditionsOf(obj)) == 0 && jsontree.Get(obj.Object, "status", "observedGeneration") == nil
}

// IsExempt reports whether an object is annotated not to be waited for.
func IsExempt(obj *meta.Object) bool {
	return jsontree.Text(obj.Object, "metadata", "annotations", waitAnnotation) == "false"
}

func checkByKind(obj *meta.Object, c Criteria) Result {
	kind := meta.KindOf(obj)
	onDelete := jsontree.Text(obj.Object, "spec", "updateStrategy", "type") == "OnDelete"
	switch {
	case kind == meta.KindJob:
		return CheckJob(obj, c.JobSuccess)
	case obj.GetDeletionTimestamp() != nil:
		return notYet("it is being deleted")
	case kind == meta.KindDeployment && jsontree.Get(obj.Object, "spec", "paused") == true:
		return Result{State: Ready}
	case kind == meta.KindPod && jsontree.Text(obj.Object, "status", "phase") == "Failed":
		return Result{Failed, cmp.Or(jsontree.Text(obj.Object, "status", "message"), "its phase is Failed")}
	case kind == meta.KindDaemonSet && onDelete:
		return podsAvailable(obj, "numberAvailable", integerAt(obj.Object, "status", "desiredNumberScheduled"))
	case kind == meta.KindStatefulSet && onDelete, kind == "ReplicationController":
		return replicasAvailable(obj)
	}
	v := checkWithKstatus(obj)
	switch {
	case v.State != Ready:
		return v
	case kind == meta.KindStatefulSet:
		return replicasAvailable(obj)
	case status.GetLegacyConditionsFn(obj) != nil:
		return v
	}
	// Of the conditions that sum up an object, kstatus knows only Ready.
	summary, found := summaryCondition(obj)
	if !found && kind == meta.KindAPIService {
		return notYet("not available")
	}
	for _, each := range conditionsOf(obj) {
		switch {
		// Ready stays true for what was made earlier, while Synced says that the new spec was refused.
		case !each.isTrue && ((found && each.name == summary.name) || each.name == "Synced"):
			return notYet("%s", cmp.Or(each.message, "its condition "+each.name+" is not true"))
		case each.isTrue && !found && slices.Contains(errorConditions(), each.name):
			return notYet("%s", cmp.Or(each.message, "its condition "+each.name+" is true"))
		}
	}
	return v
}

func checkWithKstatus(obj *meta.Object) Result {
	result, err := status.Compute(obj)
	switch {
	case err != nil:
		return notYet("its status cannot be read: %v", err)
	case result.Status == status.CurrentStatus:
		return Result{State: Ready}
	case result.Status == status.FailedStatus:
		return Result{Failed, result.Message}
	}
	return notYet("%s", cmp.Or(result.Message, "its status says that it is not ready"))
}

// integerAt reads a number, also one in a string. It returns 0 for anything else.
func integerAt(value any, path ...string) int64 {
	n, isNumber := jsontree.Get(value, path...).(int64)
	if !isNumber {
		n, _ = strconv.ParseInt(jsontree.Text(value, path...), 10, 64)
	}
	return n
}
