package tenancy_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

func twoPorts(more string) string {
	return "spec: {ports: [{name: a, port: 1}, {name: b, port: 2}], " + more + "}"
}

func volumeClaim(namespace, name, class, size string) *obj {
	return object("PersistentVolumeClaim", namespace, name, "", fmt.Sprintf(
		"spec: {accessModes: [ReadWriteOnce], storageClassName: %q, resources: {requests: {storage: %s}}}",
		class, size))
}

func (u *user) patchStatus(o *obj, patch string) {
	u.t.Helper()
	must(u.t, u.server.Status().Patch(u.t.Context(), o, client.RawPatch(types.MergePatchType, []byte(patch))))
}

func (u *user) resize(pod *obj, cpu string) error {
	patch := fmt.Appendf(nil, `{"spec":{"containers":[{"name":"app","resources":{"requests":{"cpu":%q}}}]}}`, cpu)
	return u.server.SubResource("resize").Patch(u.t.Context(), pod,
		client.RawPatch(types.StrategicMergePatchType, patch))
}

// randomPod has containers, init containers and sidecars, and may have overhead and resources of its own.
func randomPod(random *rand.Rand, namespace, name string) *obj {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	container := func(name, more string) string {
		return fmt.Sprintf("{name: %s, image: app, resources: {requests: {cpu: %dm, memory: %dMi, %s}, "+
			"limits: {cpu: %d, memory: %s, %s}}, %s}", name, 1+random.IntN(999), 1+random.IntN(999),
			pick("", "ephemeral-storage: 7M"), 1+random.IntN(3), pick("1Gi", "2G"),
			pick("", "ephemeral-storage: 1Gi", "hugepages-2Mi: 4Mi", "example.test/gpu: 2"), more)
	}
	sidecar := func() string { return pick("", "restartPolicy: Always") }
	return object("Pod", namespace, name, "", fmt.Sprintf("spec: {containers: [%s, %s], initContainers: [%s, %s], %s}",
		container("app", ""), container("other", ""), container("first", sidecar()), container("second", sidecar()),
		pick("", "runtimeClassName: heavy",
			"resources: {requests: {cpu: 5, memory: 5Gi}, limits: {cpu: 20, memory: 20Gi}}")))
}

// quotaCountsAsResourceQuota gives one namespace both kinds of quota, and compares them after each change.
func quotaCountsAsResourceQuota(t *testing.T, c *cluster) {
	const ns = "oracle"
	admin, tenant := c.admin(t), c.newPodTree(t, ns)
	hard := strings.Join(strings.Fields(`pods count/pods cpu memory ephemeral-storage requests.cpu requests.memory
		requests.ephemeral-storage limits.cpu limits.memory limits.ephemeral-storage hugepages-2Mi
		requests.hugepages-2Mi requests.example.test/gpu services count/services services.nodeports
		services.loadbalancers persistentvolumeclaims count/persistentvolumeclaims requests.storage
		gold.storageclass.storage.k8s.io/requests.storage gold.storageclass.storage.k8s.io/persistentvolumeclaims
		gpu.deviceclass.resource.k8s.io/devices count/resourceclaims.resource.k8s.io configmaps secrets count/secrets
		replicationcontrollers resourcequotas count/jobs.batch`), ": 1P, ") + ": 1P"
	admin.create(inAPI("node.k8s.io/v1",
		object("RuntimeClass", "", "heavy", "", "{handler: heavy, overhead: {podFixed: {cpu: 50m, memory: 30Mi}}}")))
	admin.create(object("ResourceQuota", ns, "oracle", "", "spec: {hard: {"+hard+"}}"))
	admin.limit(ns, hard)
	compare := func(after string) {
		t.Helper()
		sandboxtest.Eventually(t, "the same use after "+after, func() error {
			theirs, ours := &corev1.ResourceQuota{}, &v1alpha1.SubtreeQuota{}
			must(t, admin.server.Get(t.Context(), client.ObjectKey{Namespace: ns, Name: "oracle"}, theirs))
			must(t, admin.server.Get(t.Context(), client.ObjectKey{Namespace: ns, Name: "budget"}, ours))
			diff := cmp.Diff(theirs.Status.Used, ours.Status.Used)
			if diff != "" || len(ours.Status.Reservations) > 0 {
				return fmt.Errorf("%d reservations, -ResourceQuota +SubtreeQuota:\n%s",
					len(ours.Status.Reservations), diff)
			}
			return nil
		})
	}
	compare("nothing")

	annotated := volumeClaim(ns, "annotated", "", "5G")
	annotated.SetAnnotations(pairs(corev1.BetaStorageClassAnnotation + "=gold"))
	resized := podWith(ns, "resized", "requests: {cpu: 1, memory: 1Gi}, limits: {cpu: 4, memory: 2Gi}")
	objects := []*obj{
		resized, annotated, volumeClaim(ns, "gold", "gold", "1Gi"), volumeClaim(ns, "fraction", "silver", "1500m"),
		object("Service", ns, "plain", "", twoPorts("")),
		object("Service", ns, "node", "", twoPorts("type: NodePort")),
		object("Service", ns, "balanced", "", twoPorts("type: LoadBalancer")),
		object("Service", ns, "direct", "", "spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, "+
			"ports: [{name: a, port: 1, nodePort: 30001}, {name: b, port: 2}]}"),
		configMap(ns, "a", "", ""), object("Secret", ns, "a", "", ""),
		object("Job", ns, "a", "",
			"spec: {suspend: true, template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}"),
	}
	random := rand.New(rand.NewPCG(19, 0))
	var pods []*obj
	for i := range 12 {
		pods = append(pods, randomPod(random, ns, fmt.Sprint("random-", i)))
	}
	for _, o := range append(objects, pods...) {
		tenant.create(o)
		compare(o.GetKind() + " " + o.GetName())
	}
	admin.create(inAPI("resource.k8s.io/v1", object("ResourceClaim", ns, "a", "", `
spec:
  devices:
    requests:
    - {name: some, exactly: {deviceClassName: gpu, count: 2}}
    - {name: all, exactly: {deviceClassName: gpu, allocationMode: All}}
    - name: either
      firstAvailable: [{name: a, deviceClassName: gpu, count: 5}, {name: b, deviceClassName: gpu, count: 3}]`)))
	compare("a ResourceClaim")
	must(t, admin.resize(resized, "3"))
	compare("a resize")
	admin.patchStatus(annotated, `{"status":{"allocatedResources":{"storage":"9G"}}}`)
	compare("an expansion")
	admin.patchStatus(pods[0], `{"status":{"phase":"Succeeded"}}`)
	tenant.delete(pods[1])
	compare("the end of two pods")
}
