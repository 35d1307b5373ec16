package defaults

import (
	"github.com/pando-k8s/pando/apply/internal/fieldset"
	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
)

const restartedAtAnnotation = "kubectl.kubernetes.io/restartedAt"

// Assigned returns the values that the server and its controllers gave live after it was created. They are
// not leftovers, although an object that was restored, or lost its managedFields, has them under a tool's name.
func Assigned(live *meta.Object) fieldset.Set {
	assigned := fieldset.Annotations(meta.ControllerAnnotations()...)
	add := func(parent []string, names ...string) {
		for _, name := range names {
			assigned = assigned.Union(fieldset.Of(jsontree.Extend(parent, name)...))
		}
	}
	for _, finalizer := range live.GetFinalizers() {
		if meta.IsBuiltInFinalizer(finalizer) {
			element := fieldset.Set{fieldset.ElementName("v:", finalizer): {}}
			assigned = assigned.Union(element.Under("metadata", "finalizers"))
		}
	}
	spec := []string{"spec"}
	switch meta.KindOf(live) {
	case meta.KindDeployment, meta.KindStatefulSet, meta.KindDaemonSet: // the record of a 'kubectl rollout restart'
		add([]string{"spec", "template", "metadata", "annotations"}, restartedAtAnnotation)
	case meta.KindService:
		if jsontree.Text(live.Object, "spec", "clusterIP") != Headless {
			add(spec, "clusterIP", "clusterIPs", "ipFamilies", "healthCheckNodePort")
		}
	case meta.KindPVC:
		add(spec, "volumeName", "storageClassName")
	case meta.KindPV:
		add(spec, "claimRef")
	case meta.KindNamespace:
		add(spec, "finalizers")
		add([]string{"metadata", "labels"}, "kubernetes.io/metadata.name")
	case meta.KindJob:
		assigned = assigned.Union(GeneratedSelector(live))
	}
	return assigned.In(live.Object)
}

// GeneratedSelector returns the fields by which the server has tied a Job to its pods.
func GeneratedSelector(job *meta.Object) fieldset.Set {
	if meta.KindOf(job) != meta.KindJob || jsontree.Get(job.Object, "spec", "manualSelector") == true {
		return nil
	}
	labels := fieldset.Set{}
	for _, name := range []string{"controller-uid", "job-name"} {
		labels["f:"+name], labels["f:batch.kubernetes.io/"+name] = fieldset.Set{}, fieldset.Set{}
	}
	labels = labels.Under("metadata", "labels")
	return fieldset.Of("spec", "selector").Union(labels).Union(labels.Under("spec", "template"))
}
