//go:build bench

package bench

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

// TestChurn has all three controllers take in and let go of one resource each, every two seconds for ten minutes.
// Every name is new, so that whatever is kept by name shows.
func TestChurn(t *testing.T) {
	const period, cycles, alive = 2 * time.Second, 300, 4
	s := newFleetFixture(t, sandboxtest.Start(t), "tenants,clusters,addons")
	s.prepareChurn()
	var living [][]client.Object
	var goroutines, heap, files []float64
	for i, tick := 0, time.Tick(period); i < cycles; i++ {
		<-tick
		if living = append(living, s.churn(fmt.Sprint("churn-", i))); len(living) > alive {
			for _, object := range living[0] {
				must(t, s.client.Delete(t.Context(), object))
			}
			living = living[1:]
		}
		goroutines, files = append(goroutines, s.metric("go_goroutines")), append(files, s.metric("process_open_fds"))
		heap = append(heap, s.metric("go_gc_heap_live_bytes")/(1<<20))
	}
	s.awaitMetric(`pando_tenants_copy_writes_total\{action="create".*`, 19*cycles)
	s.awaitMetric(`pando_addons_deliveries_total\{result="succeeded"\}`, cycles)
	s.awaitMetric(`pando_clusters_steps_total\{action="init",result="succeeded"\}`, 0.9*cycles)

	r := newReport(t, "The operator after ten minutes of churn", "In the third minute")
	for _, row := range []struct {
		name    string
		samples []float64
	}{{"Goroutines", goroutines}, {"Live heap, MiB", heap}, {"Open files", files}} {
		minute := func(n int) float64 { return slices.Sorted(slices.Values(row.samples[(n-1)*30 : n*30]))[15] }
		r.add(row.name, fmt.Sprintf("%.1f", minute(10)), fmt.Sprintf("%.1f", minute(3)),
			atMost("%.2f×", minute(10)/minute(3), 1.2))
	}
}

// prepareChurn makes a root, and has the server stand as the one cluster of the Addons.
func (s *fleetFixture) prepareChurn() {
	sendPrepared(s.t, s.server.Config,
		[]preparedRequest{namespaceRequest("root", `"accurate.cybozu.com/type":"root"`), namespaceRequest("fleet", "")})
	sendPrepared(s.t, s.server.Config, sourceRequests("root"))
	kubeconfig, err := os.ReadFile(s.server.Kubeconfig)
	must(s.t, err)
	must(s.t, s.client.Create(s.t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "fleet", Name: "self-kubeconfig",
			Labels: map[string]string{"cluster.x-k8s.io/cluster-name": "self"}},
		Data: map[string][]byte{"value": kubeconfig},
	}))
}

func (s *fleetFixture) churn(name string) []client.Object {
	in := func(namespace string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }
	objects := []client.Object{
		&v2.SubNamespace{ObjectMeta: in("root")},
		&corev1.ConfigMap{ObjectMeta: in("fleet"),
			Data: map[string]string{"a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}}"}},
		&v1alpha1.Addon{ObjectMeta: in("fleet"), Spec: v1alpha1.AddonSpec{
			Sources: []v1alpha1.AddonSource{
				{ConfigMap: &v1alpha1.AddonSourceRef{Name: name}},
			}, DeletionPolicy: v1alpha1.AddonDelete,
		}},
	}
	for _, object := range objects {
		must(s.t, s.client.Create(s.t.Context(), object))
	}
	return append(objects, s.declare(name, time.Minute)...)
}
