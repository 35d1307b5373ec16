package addon

import (
	"regexp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/pando-k8s/pando/manifest"
)

// cloudController matches how cloud controller managers, and Azure's node manager, are named.
var cloudController = regexp.MustCompile(`cloud-?(controller|provider|node-manager)|\b(ccm|cpi)\b`)

// HasCloudController reports whether an addon has a cloud controller manager that tolerates a taint by name.
// The toleration alone says little, since some network plugins and storage drivers have it too.
func (s *Set) HasCloudController(name, taint string) bool {
	a, _ := s.find(name)
	return slices.Contains(a.tolerated, taint)
}

// RunsHooks reports whether applying an addon may wait for a pod.
func (s *Set) RunsHooks(name string) bool {
	a, _ := s.find(name)
	return a.hooks
}

// cloudTolerations lists the taints that the cloud controller managers among objects name.
func cloudTolerations(objects []manifest.Object) (keys []string) {
	for _, object := range objects {
		var workload appsv1.Deployment // The other two kinds have their pod template in the same place.
		if !slices.Contains([]string{"Deployment", "DaemonSet", "StatefulSet"}, object.GetKind()) ||
			runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &workload) != nil {
			continue
		}
		words := []string{workload.Name}
		for _, c := range workload.Spec.Template.Spec.Containers {
			words = slices.Concat(words, []string{c.Name, c.Image}, c.Command)
		}
		if !slices.ContainsFunc(words, cloudController.MatchString) {
			continue
		}
		for _, toleration := range workload.Spec.Template.Spec.Tolerations {
			keys = append(keys, toleration.Key)
		}
	}
	return keys
}
