package addons

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/pando-k8s/pando/internal/addon/rollout"
	"github.com/pando-k8s/pando/internal/operator/clusterapi"
)

func TestTargetsOf(t *testing.T) {
	prod, test := labels.Set{"env": "prod"}, labels.Set{"env": "test"}
	secret := func(cluster string, own labels.Set, owned bool) *metadata {
		return &metadata{name: cluster + clusterapi.KubeconfigSuffix,
			labels: labels.Merge(own, labels.Set{clusterapi.LabelClusterName: cluster}), owned: owned, version: "1"}
	}
	got := targetsOf([]*metadata{
		secret("alone", prod, false), secret("overruled", prod, true), secret("paused", nil, true),
		secret("orphaned", prod, true), secret("going", prod, false),
		{name: "unlabelled" + clusterapi.KubeconfigSuffix, labels: prod, version: "1"},
	}, []*metadata{
		{name: "overruled", labels: test}, {name: "paused", labels: prod, paused: true}, {name: "paused"},
		{name: "going", deleting: true}, {name: "unborn", labels: prod},
	}, prod.AsSelector())
	named := func(cluster string, own labels.Set) labels.Set { return secret(cluster, own, false).labels }
	want := []rollout.Target{
		{Name: "alone", Labels: named("alone", prod), Selected: true, Kubeconfig: "1"},
		{Name: "overruled", Labels: named("overruled", test), Kubeconfig: "1"},
		{Name: "paused", Labels: named("paused", prod), Selected: true, Kubeconfig: "1", Paused: true},
		{Name: "unborn", Labels: prod, Selected: true},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
