package quota

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/kube"
)

// usageOf returns what an object counts for under a ResourceQuota, by the names that a quota may use.
func usageOf(of kube.Resource, obj *meta.Object) corev1.ResourceList {
	count := func(n int) resource.Quantity { return *resource.NewQuantity(int64(n), resource.DecimalSI) }
	usage := corev1.ResourceList{corev1.ResourceName("count/" + of.String()): count(1)}
	if phase := jsontree.Text(obj.Object, "status", "phase"); meta.KindOf(obj) == meta.KindPod &&
		(phase == "Succeeded" || phase == "Failed") {
		return usage
	}
	if of.Group == "" {
		usage[corev1.ResourceName(of.Plural)] = count(1)
	}
	switch meta.KindOf(obj) {
	case meta.KindPod:
		spec := typedAs[corev1.Pod](obj).Spec
		for name, amount := range podTotal(spec, requestsOf) {
			usage[name], usage["requests."+name] = amount, amount
		}
		for name, amount := range podTotal(spec, limitsOf) {
			usage["limits."+name] = amount
		}
	case meta.KindService:
		spec := typedAs[corev1.Service](obj).Spec
		if spec.Type == corev1.ServiceTypeLoadBalancer {
			usage[corev1.ResourceServicesLoadBalancers] = count(1)
			if allocates := spec.AllocateLoadBalancerNodePorts; allocates != nil && !*allocates {
				isUnallocated := func(port corev1.ServicePort) bool { return port.NodePort == 0 }
				spec.Ports = slices.DeleteFunc(spec.Ports, isUnallocated)
			}
		}
		if spec.Type == corev1.ServiceTypeLoadBalancer || spec.Type == corev1.ServiceTypeNodePort {
			usage[corev1.ResourceServicesNodePorts] = count(len(spec.Ports))
		}
	case meta.KindPVC:
		spec := typedAs[corev1.PersistentVolumeClaim](obj).Spec
		usage[corev1.ResourceRequestsStorage] = spec.Resources.Requests[corev1.ResourceStorage]
		if spec.StorageClassName != nil {
			class := corev1.ResourceName(*spec.StorageClassName + ".storageclass.storage.k8s.io/")
			usage[class+corev1.ResourceRequestsStorage] = usage[corev1.ResourceRequestsStorage]
			usage[class+corev1.ResourcePersistentVolumeClaims] = count(1)
		}
	}
	return usage
}

func limitsOf(r corev1.ResourceRequirements) corev1.ResourceList { return r.Limits }

// requestsOf fills in requests from limits, as the server does.
func requestsOf(r corev1.ResourceRequirements) corev1.ResourceList {
	requests := corev1.ResourceList{}
	maps.Copy(requests, r.Limits)
	maps.Copy(requests, r.Requests)
	return requests
}

// podTotal returns the most that a pod uses at one time: while it runs, or during one of its init containers.
func podTotal(spec corev1.PodSpec, of func(corev1.ResourceRequirements) corev1.ResourceList) corev1.ResourceList {
	running, peak := corev1.ResourceList{}, corev1.ResourceList{}
	raisePeak := func(extra corev1.ResourceList) {
		now := running.DeepCopy()
		addUsage(now, extra)
		for name, amount := range now {
			if amount.Cmp(peak[name]) > 0 {
				peak[name] = amount
			}
		}
	}
	for _, container := range spec.InitContainers {
		raisePeak(of(container.Resources))
		if container.RestartPolicy != nil { // a sidecar
			addUsage(running, of(container.Resources))
		}
	}
	for _, container := range spec.Containers {
		addUsage(running, of(container.Resources))
	}
	raisePeak(nil)
	if spec.Resources != nil {
		maps.Copy(peak, of(*spec.Resources))
	}
	addUsage(peak, spec.Overhead)
	return peak
}

// isMandatory reports whether a quota on this resource refuses a container that does not specify it.
func isMandatory(name corev1.ResourceName) bool {
	bare := strings.TrimPrefix(strings.TrimPrefix(string(name), "requests."), "limits.")
	return bare == "cpu" || bare == "memory"
}

// unspecified returns the mandatory resources of a quota that one of a Pod's containers leaves out.
func unspecified(obj *meta.Object, hard corev1.ResourceList) string {
	if meta.KindOf(obj) != meta.KindPod || jsontree.Get(obj.Object, "spec", "resources") != nil {
		return ""
	}
	spec := typedAs[corev1.Pod](obj).Spec
	containers := slices.Concat(spec.InitContainers, spec.Containers)
	var missing []string
	for _, name := range jsontree.SortedKeys(hard) {
		if isMandatory(name) && slices.ContainsFunc(containers, func(c corev1.Container) bool {
			given, bare := requestsOf(c.Resources), strings.TrimPrefix(string(name), "requests.")
			if limit, isLimit := strings.CutPrefix(bare, "limits."); isLimit {
				given, bare = c.Resources.Limits, limit
			}
			_, has := given[corev1.ResourceName(bare)]
			return !has
		}) {
			missing = append(missing, string(name))
		}
	}
	return strings.Join(missing, ", ")
}

func addUsage(sum, more corev1.ResourceList) {
	for name, amount := range more {
		total := sum[name].DeepCopy()
		total.Add(amount)
		sum[name] = total
	}
}

func subtractUsage(sum, less corev1.ResourceList) {
	for name, amount := range less {
		total := sum[name].DeepCopy()
		total.Sub(amount)
		sum[name] = total
	}
}

// typedAs decodes what it can of an object. A malformed one is left for the server to reject.
func typedAs[T any](obj *meta.Object) *T {
	typed := new(T)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(meta.WithoutManagedFields(obj).Object, typed)
	return typed
}
