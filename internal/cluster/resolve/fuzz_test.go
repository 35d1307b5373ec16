package resolve

import (
	"errors"
	"os"
	"testing"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/validate"
	"github.com/pando-k8s/pando/manifest"
)

// FuzzCluster holds that a Cluster is refused with a place for each invalid, or can be planned.
func FuzzCluster(f *testing.F) {
	example, err := os.ReadFile("../../../examples/cluster.yaml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(example)
	f.Add([]byte(`{apiVersion: pando.dev/v1alpha1, kind: Cluster, metadata: {name: a}, spec: {version: v1.33.4,
 hosts: [{name: a, address: a, roles: [control-plane]}], network: {podCIDR: 10.0.0.0/20}, healing: {maxUnhealthy: 40%},
 backup: {schedule: "0 3 * * *", recipients: [age1x]}, kubeadm: {kubeProxyConfiguration: {mode: ipvs}}}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		var declared v1alpha1.Cluster
		if manifest.Decode("cluster.yaml", text, &declared) != nil {
			return
		}
		resolved, err := Cluster(&declared, nil)
		if err == nil {
			if plan := cluster.Preview(resolved.Spec, cluster.Operation{}, cluster.State{}); len(plan.Steps) > 0 ||
				len(plan.Blockers) == 0 {
				t.Fatalf("with no host in reach, the plan is %+v", plan)
			}
			return
		}
		errs, _ := errors.AsType[validate.Errors](err)
		for _, invalid := range errs {
			if len(invalid.Path) == 0 || manifest.Locate("cluster.yaml", text, invalid.Path...).File == "" {
				t.Fatalf("%v has no place", invalid)
			}
		}
		if len(errs) == 0 {
			t.Fatalf("%v names no field", err)
		}
	})
}
