package apply

import "strings"

// This file knows the values that the server and its controllers give an object once it exists.

const restartedAtAnnotation = "kubectl.kubernetes.io/restartedAt"

// controllerAnnotations are those in which controllers keep their state. An exported manifest has them too.
func controllerAnnotations() []string {
	return []string{
		"deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation",
		"autoscaling.alpha.kubernetes.io/conditions", "autoscaling.alpha.kubernetes.io/current-metrics",
		"pv.kubernetes.io/bind-completed", "pv.kubernetes.io/bound-by-controller",
		"endpoints.kubernetes.io/last-change-trigger-time",
	}
}

func annotationFields(names ...string) fieldSet {
	fields := fieldSet{}
	for _, name := range names {
		fields["f:"+name] = fieldSet{}
	}
	return fields.under("metadata", "annotations")
}

// assignedFields returns the values that live was given once it existed. They are no part of its past, although
// an object that was restored, or that lost its managedFields, has them under the name of a tool.
func assignedFields(live *object) fieldSet {
	assigned := annotationFields(controllerAnnotations()...)
	add := func(parent []string, names ...string) {
		for _, name := range names {
			assigned = assigned.union(fieldAt(extend(parent, name)...))
		}
	}
	for _, finalizer := range live.GetFinalizers() {
		if isBuiltInFinalizer(finalizer) {
			assigned = assigned.union(fieldSet{elementName("v:", finalizer): {}}.under("metadata", "finalizers"))
		}
	}
	spec := []string{"spec"}
	switch kindOf(live) {
	case kindDeployment, kindStatefulSet, kindDaemonSet: // the record of a 'kubectl rollout restart'
		add([]string{"spec", "template", "metadata", "annotations"}, restartedAtAnnotation)
	case kindService:
		if text(live.Object, "spec", "clusterIP") != headless {
			add(spec, "clusterIP", "clusterIPs", "ipFamilies", "healthCheckNodePort")
		}
	case kindClaim:
		add(spec, "volumeName", "storageClassName")
	case kindVolume:
		add(spec, "claimRef")
	case kindNamespace:
		add(spec, "finalizers")
		add([]string{"metadata", "labels"}, "kubernetes.io/metadata.name")
	case kindJob:
		assigned = assigned.union(generatedSelector(live))
	}
	return assigned.in(live.Object)
}

// generatedSelector returns the fields by which the server has tied a Job to its pods.
func generatedSelector(job *object) fieldSet {
	if kindOf(job) != kindJob || valueAt(job.Object, "spec", "manualSelector") == true {
		return nil
	}
	labels := fieldSet{}
	for _, name := range []string{"controller-uid", "job-name"} {
		labels["f:"+name], labels["f:batch.kubernetes.io/"+name] = fieldSet{}, fieldSet{}
	}
	labels = labels.under("metadata", "labels")
	return fieldAt("spec", "selector").union(labels).union(labels.under("spec", "template"))
}

// isBuiltInFinalizer reports whether Kubernetes' own controllers, which no set holds, remove a finalizer.
func isBuiltInFinalizer(name string) bool {
	domain, _, qualified := strings.Cut(name, "/")
	return !qualified && (name == "orphan" || name == "foregroundDeletion") ||
		domain == "kubernetes.io" || domain == "batch.kubernetes.io" || domain == "service.kubernetes.io"
}
