//go:build bench

package bench

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

const (
	quotaGroups     = 20
	quotaNamespaces = 500
	quotaRounds     = 5
)

func quotaNamespace(i int) string { return fmt.Sprint("tree-", i) }

// prepareForPods adds the ServiceAccount that the controller manager would, and an empty LimitRange. Where a namespace
// has none, the API server lists LimitRanges before it admits a pod, and that list waits up to 100 ms for etcd.
func prepareForPods(t *testing.T, server *sandboxtest.Server) {
	var requests []preparedRequest
	for i := range quotaNamespaces {
		path := "/api/v1/namespaces/" + quotaNamespace(i)
		requests = append(requests, post(path+"/serviceaccounts", `{"metadata":{"name":"default"}}`),
			post(path+"/limitranges", `{"metadata":{"name":"none"}}`))
	}
	sendPrepared(t, server.Config, requests)
}

// serverWithResourceQuotas has a ResourceQuota in each namespace, and no operator.
func serverWithResourceQuotas(t *testing.T) *sandboxtest.Server {
	server := sandboxtest.StartWith(t, withoutControllers)
	config := rest.CopyConfig(server.Config)
	config.QPS = -1
	core := kubernetes.NewForConfigOrDie(config).CoreV1()
	each := func(amount string) corev1.ResourceList {
		n := resource.MustParse(amount)
		return corev1.ResourceList{"pods": n, "requests.cpu": n, "requests.memory": n}
	}
	for i := range quotaNamespaces {
		sendPrepared(t, server.Config, []preparedRequest{namespaceRequest(quotaNamespace(i), "")})
		quotas := core.ResourceQuotas(quotaNamespace(i))
		q, err := quotas.Create(t.Context(), &corev1.ResourceQuota{
			ObjectMeta: metav1.ObjectMeta{Name: "budget"}, Spec: corev1.ResourceQuotaSpec{Hard: each("1P")},
		}, metav1.CreateOptions{})
		must(t, err)
		q.Status = corev1.ResourceQuotaStatus{Hard: each("1P"), Used: each("0")}
		_, err = quotas.UpdateStatus(t.Context(), q, metav1.UpdateOptions{})
		must(t, err)
	}
	prepareForPods(t, server)
	return server
}

// serverWithSubtreeQuota has the same namespaces in one tree, on two levels below a root with a quota.
func serverWithSubtreeQuota(t *testing.T) *sandboxtest.Server {
	server := newTenancyFixture(t).server
	sendPrepared(t, server.Config, []preparedRequest{namespaceRequest("tree", `"accurate.cybozu.com/type":"root"`)})
	sendPrepared(t, server.Config, []preparedRequest{post("/apis/pando.dev/v1alpha1/namespaces/tree/subtreequotas",
		`{"apiVersion":"pando.dev/v1alpha1","kind":"SubtreeQuota","metadata":{"name":"budget"},`+
			`"spec":{"hard":{"pods":"1P","requests.cpu":"1P","requests.memory":"1P"}}}`)})
	server.Kubectl(t, "wait", "subtreequota/budget", "-n", "tree", "--for=condition=Ready")
	var requests []preparedRequest
	for i := range quotaNamespaces {
		parent := "tree"
		if i >= quotaGroups {
			parent = quotaNamespace(i % quotaGroups)
		}
		requests = append(requests,
			namespaceRequest(quotaNamespace(i), fmt.Sprintf(`"accurate.cybozu.com/parent":%q`, parent)))
	}
	sendPrepared(t, server.Config, requests[:quotaGroups])
	sendPrepared(t, server.Config, requests[quotaGroups:])
	prepareForPods(t, server)
	return server
}

// createPods returns the time to create one pod in each namespace, with up to 16 requests at a time or with one.
func createPods(t *testing.T, server *sandboxtest.Server, name string, parallel bool) (total time.Duration) {
	var requests []preparedRequest
	for i := range quotaNamespaces {
		requests = append(requests, post("/api/v1/namespaces/"+quotaNamespace(i)+"/pods", `{"metadata":{"name":%q},`+
			`"spec":{"containers":[{"name":"a","image":"a","resources":{"requests":{"cpu":"1","memory":"1Gi"}}}]}}`,
			name))
	}
	if parallel {
		return sendPrepared(t, server.Config, requests)
	}
	for one := range slices.Chunk(requests, 1) {
		total += sendPrepared(t, server.Config, one)
	}
	return total
}

func TestQuota(t *testing.T) {
	r := newReport(t, "Pods under one SubtreeQuota for 500 namespaces", "ResourceQuota")
	ours, peer := serverWithSubtreeQuota(t), serverWithResourceQuotas(t)
	type round struct{ ours, peer time.Duration }
	pods := 0
	for _, c := range []struct {
		name     string
		parallel bool
	}{{"500 pods, 16 at a time", true}, {"500 pods, one at a time", false}} {
		rounds := make([]round, quotaRounds)
		for i := range rounds {
			name := fmt.Sprint("pod-", pods)
			rounds[i].peer = createPods(t, peer, name, c.parallel)
			rounds[i].ours = createPods(t, ours, name, c.parallel)
			pods += quotaNamespaces
			ours.Kubectl(t, "wait", "subtreequota/budget", "-n", "tree",
				fmt.Sprintf("--for=jsonpath={.status.used.pods}=%s",
					resource.NewQuantity(int64(pods), resource.DecimalSI)))
		}
		slices.SortFunc(rounds, func(a, b round) int {
			return cmp.Compare(ratio(a.ours, a.peer), ratio(b.ours, b.peer))
		})
		middle := rounds[len(rounds)/2]
		r.add(c.name, seconds(middle.ours), seconds(middle.peer), atMost("%.2f×", ratio(middle.ours, middle.peer), 2))
	}
	if used := peer.Kubectl(t, "get", "resourcequota/budget", "-n", quotaNamespace(0), "-o",
		"jsonpath={.status.used.pods}"); used != fmt.Sprint(2*quotaRounds) {
		t.Fatalf("a ResourceQuota has admitted %s pods, want %d", used, 2*quotaRounds)
	}
}
