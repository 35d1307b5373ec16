package readiness

import (
	"fmt"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/manifest"
)

// withNumericGeneration reads an observedGeneration that is a string, as Argo Rollouts writes it. A hash is dropped.
func withNumericGeneration(obj *meta.Object) *meta.Object {
	written, isText := jsontree.Get(obj.Object, "status", "observedGeneration").(string)
	if !isText {
		return obj
	}
	obj = meta.EditableCopy(obj)
	if n, err := strconv.ParseInt(written, 10, 64); err == nil {
		jsontree.Set(obj.Object, n, "status", "observedGeneration")
	} else {
		jsontree.Delete(obj.Object, "status", "observedGeneration")
	}
	return obj
}

// staleGeneration says why the status is about an earlier spec, or returns "".
func staleGeneration(obj *meta.Object) string {
	generation := obj.GetGeneration()
	observed, reported := jsontree.Get(obj.Object, "status", "observedGeneration").(int64)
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
		return fmt.Sprintf("its condition %s is about generation %d, not %d",
			latest.name, latest.generation, generation)
	}
	return ""
}

// unreadSource names a source that has changed since the Addon's status was written, or returns "".
func unreadSource(addon *meta.Object, current SourceVersions) string {
	for _, entry := range jsontree.Maps(addon.Object, "status", "sources") {
		source := manifest.Reference{Kind: jsontree.Text(entry, "kind"), Name: jsontree.Text(entry, "name")}
		read := jsontree.Text(entry, "resourceVersion")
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
	isTrue        bool
	generation    int64 // 0 if it names none
}

func conditionsOf(obj *meta.Object) (all []condition) {
	for _, entry := range jsontree.Maps(obj.Object, "status", "conditions") {
		all = append(all, condition{
			name: jsontree.Text(entry, "type"), message: jsontree.Text(entry, "message"),
			isTrue:     jsontree.Text(entry, "status") == "True",
			generation: integerAt(entry, "observedGeneration"),
		})
	}
	return all
}

func (c condition) isBad() bool {
	badIfTrue := append(errorConditions(), "ReplicaFailure", "Stalled", "FailureTarget", "Reconciling", "Suspended")
	return c.isTrue == slices.Contains(badIfTrue, c.name)
}

// errorConditions are those by which a custom resource without a summary condition says that it does not work.
func errorConditions() []string { return []string{"Failed", "Degraded", "Error"} }

// summaryCondition returns the condition that says whether the object as a whole works.
func summaryCondition(obj *meta.Object) (summary condition, found bool) {
	conditions := conditionsOf(obj)
	for _, name := range []string{"Ready", "Available", "Programmed", "Accepted", "Healthy", "Reconciled"} {
		if i := slices.IndexFunc(conditions, func(c condition) bool { return c.name == name }); i >= 0 {
			return conditions[i], true
		}
	}
	return condition{}, false
}
