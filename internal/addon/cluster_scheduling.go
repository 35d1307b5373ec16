package addon

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/pando-k8s/pando/manifest"
)

// Tolerates reports whether a workload of an addon names a taint in its tolerations.
func (s *Set) Tolerates(name, taint string) bool {
	a, _ := s.find(name)
	return slices.Contains(a.tolerated, taint)
}

// RunsHooks reports whether applying an addon may wait for a pod.
func (s *Set) RunsHooks(name string) bool {
	a, _ := s.find(name)
	return a.hooks
}

func toleratedTaints(objects []manifest.Object) (keys []string) {
	for _, object := range objects {
		var workload appsv1.Deployment // The other two kinds have their pod template in the same place.
		if !slices.Contains([]string{"Deployment", "DaemonSet", "StatefulSet"}, object.GetKind()) ||
			runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &workload) != nil {
			continue
		}
		for _, toleration := range workload.Spec.Template.Spec.Tolerations {
			keys = append(keys, toleration.Key)
		}
	}
	return keys
}
