package apply

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/pando-k8s/pando/manifest"

	tenancy "github.com/pando-k8s/pando/api/tenancy/v2"
)

// tier is a kind's place in the order of installing. Deleting goes the other way.
type tier int

const (
	tierFoundation  tier = iota // makes namespaces and kinds exist
	tierSetting                 // must be in place before a pod starts or a binding is checked
	tierMain                    // everything else
	tierInterceptor             // would block the rest while its backend is not yet up
)

func tierOf(kind kindName) tier {
	switch kind {
	case kindNamespace, kindCRD, kindSubNamespace:
		return tierFoundation
	case kindConfigMap, kindSecret, "ServiceAccount", kindQuota, kindLimitRange,
		"Role.rbac.authorization.k8s.io", kindClusterRole, kindNetworkPolicy, "IngressClass.networking.k8s.io",
		"PriorityClass.scheduling.k8s.io", "RuntimeClass.node.k8s.io", "StorageClass.storage.k8s.io":
		return tierSetting
	case kindAPIService,
		"ValidatingWebhookConfiguration.admissionregistration.k8s.io", "MutatingWebhookConfiguration.admissionregistration.k8s.io",
		"ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io", "MutatingAdmissionPolicyBinding.admissionregistration.k8s.io":
		return tierInterceptor
	}
	return tierMain
}

// link gives each item the items that it cannot exist without, and its rank.
func link(items []*item, byKey map[key]*item) {
	namespaces, inherited := map[string]*item{}, map[string][]*item{}
	for _, it := range items {
		if it.key.kind == kindNamespace || (it.key.kind == kindSubNamespace && namespaces[it.key.name] == nil) {
			namespaces[it.key.name] = it
		} else if it.key.kind != kindSubNamespace && text(it.metadata(), "annotations", tenancy.AnnotationPropagate) != "" {
			inherited[it.key.namespace] = append(inherited[it.key.namespace], it)
		}
		it.needs, it.rank = nil, 0
	}
	for _, it := range items {
		providers := []*item{namespaces[it.key.namespace]}
		if it.key.kind == kindNamespace {
			marks := mapAt(it.metadata(), "labels")
			providers = append(providers, namespaces[text(marks, tenancy.LabelParent)], namespaces[text(marks, tenancy.LabelTemplate)])
		}
		if it.definition != nil {
			providers = append(providers, byKey[key{kind: kindCRD, name: it.definition.crdName}])
		}
		if it.resolveLate {
			gvk := it.desired.GroupVersionKind()
			providers = append(providers, byKey[key{kind: kindAPIService, name: gvk.Version + "." + gvk.Group}])
		}
		for _, provider := range providers {
			// Namespaces can be written to hold each other; the server refuses those.
			if provider != nil && !provider.dependsOn(it) {
				it.needs = append(it.needs, provider)
			}
		}
	}
	for _, it := range items {
		it.assignRank(inherited)
	}
}

func (it *item) metadata() map[string]any {
	return mapAt(cmp.Or(it.desired, it.live).Object, "metadata")
}

func (it *item) dependsOn(other *item) bool {
	return it == other || slices.ContainsFunc(it.needs, func(need *item) bool { return need.dependsOn(other) })
}

// assignRank orders items by tier, and within one by the length of the chain that they wait for.
// inherited holds, by namespace, the objects that are copied into its sub-namespaces.
func (it *item) assignRank(inherited map[string][]*item) int {
	const chainLimit = 1 << 16
	if it.rank > 0 {
		return it.rank
	}
	it.rank = 1 + int(tierOf(it.key.kind))*chainLimit
	if it.key.kind == kindSecret && it.desired != nil && it.desired.Object["type"] == string(corev1.SecretTypeServiceAccountToken) {
		it.rank++ // the token controller deletes one whose ServiceAccount does not exist
	}
	earlier := it.needs
	if it.key.kind == kindSubNamespace { // so that, once ready, it has what it inherits
		earlier = slices.Concat(earlier, it.inheritance(inherited))
	}
	for _, other := range earlier {
		it.rank = max(it.rank, other.assignRank(inherited)+1)
	}
	return it.rank
}

// inheritance returns the inherited objects of the item's namespace and of those above it.
func (it *item) inheritance(inherited map[string][]*item) []*item {
	var found []*item
	if it.key.namespace != "" {
		found = inherited[it.key.namespace]
	}
	for _, need := range it.needs {
		if need.key.kind == kindNamespace {
			found = slices.Concat(found, inherited[need.key.name], need.inheritance(inherited))
		}
	}
	return found
}

// waves splits items into groups that are applied one after the other, each in parallel.
func waves(items []*item) [][]*item {
	return groupInOrder(items, func(it *item) int { return it.rank })
}

func groupInOrder[T any](elements []T, rank func(T) int) [][]T {
	byRank := map[int][]T{}
	for _, element := range elements {
		n := rank(element)
		byRank[n] = append(byRank[n], element)
	}
	var groups [][]T
	for _, n := range slices.Sorted(maps.Keys(byRank)) {
		groups = append(groups, byRank[n])
	}
	return groups
}

// skipDependents settles the items of a wave that cannot work after an earlier failure.
func (r *run) skipDependents(wave []*item) {
	if !slices.ContainsFunc(r.items, (*item).failed) {
		return
	}
	for _, it := range wave {
		if cause := r.failedDependency(it); cause != nil {
			it.skip(fmt.Sprintf("it depends on %s, which was not applied", cause.change.Object))
		}
	}
}

func (r *run) failedDependency(it *item) *item {
	for _, need := range it.needs {
		// A namespace that could not be changed can still be filled.
		if need.failed() && (need.presence == absent || need.key.kind == kindAPIService) {
			return need
		}
	}
	var used []*item
	for _, ref := range manifest.References(it.desired) {
		used = append(used, r.byKey[key{kindName(ref.Kind), it.key.namespace, ref.Name}])
	}
	for _, service := range backendServices(it.desired) {
		used = append(used, r.backend(service)...)
	}
	if i := slices.IndexFunc(used, func(other *item) bool { return other != nil && other.failed() }); i >= 0 {
		return used[i]
	}
	return nil
}

// backendServices names the Services that a webhook configuration or an APIService sends requests to.
func backendServices(obj *object) []key {
	if tierOf(kindOf(obj)) != tierInterceptor {
		return nil
	}
	services := []map[string]any{mapAt(obj.Object, "spec", "service")}
	for _, webhook := range mapsAt(obj.Object, "webhooks") {
		services = append(services, mapAt(webhook, "clientConfig", "service"))
	}
	var keys []key
	for _, service := range services {
		keys = append(keys, key{kindService, text(service, "namespace"), text(service, "name")})
	}
	return keys
}

// backend returns a Service of the input and the workloads that it selects.
func (r *run) backend(serviceKey key) []*item {
	service := r.byKey[serviceKey]
	if service == nil {
		return nil
	}
	found := []*item{service}
	selector := labelSet(mapAt(service.desired.Object, "spec", "selector"))
	for _, it := range r.items {
		podLabels := labelSet(mapAt(it.desired.Object, "spec", "template", "metadata", "labels"))
		if it.key.namespace == serviceKey.namespace && len(selector) > 0 && selector.AsSelector().Matches(podLabels) {
			found = append(found, it)
		}
	}
	return found
}

func labelSet(fields map[string]any) labels.Set {
	set := labels.Set{}
	for name := range fields {
		set[name] = text(fields, name)
	}
	return set
}
