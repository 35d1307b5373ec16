package addon

import (
	"fmt"
	"testing"

	"github.com/pando-k8s/pando/manifest"
)

func TestATolerationAloneMakesNoCloudController(t *testing.T) {
	const workload = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: a},
  spec: {template: {spec: {tolerations: [{key: uninitialized}], containers: [{name: a, image: %q}]}}}}`
	for image, want := range map[string]int{
		"cilium/operator-generic": 0, "hetznercloud/hcloud-cloud-controller-manager": 1, "oracle/oci-ccm:1": 1,
	} {
		objects, err := manifest.Parse("a.yaml", fmt.Appendf(nil, workload, image))
		if got := cloudTolerations(objects); err != nil || len(got) != want {
			t.Errorf("%s: got %q and %v", image, got, err)
		}
	}
}
