package plan

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	tenancy "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
)

// Tier is a kind's place in the order of installing. Deleting uses the reverse.
type Tier int

const (
	tierFoundation  Tier = iota // makes namespaces and kinds exist
	tierSetting                 // must be in place before a pod starts or a binding is checked
	TierMain                    // everything else
	tierInterceptor             // would block the rest while its backend is not yet up
)

// TierOf returns the tier of a kind.
func TierOf(kind meta.Kind) Tier {
	switch kind {
	case meta.KindNamespace, meta.KindCRD, meta.KindSubNamespace:
		return tierFoundation
	case meta.KindConfigMap, meta.KindSecret, "ServiceAccount", meta.KindQuota, meta.KindLimitRange,
		"Role.rbac.authorization.k8s.io", meta.KindClusterRole, meta.KindNetworkPolicy,
		"IngressClass.networking.k8s.io",
		"PriorityClass.scheduling.k8s.io", "RuntimeClass.node.k8s.io", "StorageClass.storage.k8s.io":
		return tierSetting
	case meta.KindAPIService,
		"ValidatingWebhookConfiguration.admissionregistration.k8s.io",
		"MutatingWebhookConfiguration.admissionregistration.k8s.io",
		"ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io",
		"MutatingAdmissionPolicyBinding.admissionregistration.k8s.io":
		return tierInterceptor
	}
	return TierMain
}

// MayUseCRDs reports whether an item has to wait until the CRDs before it are established. Settings need not, so they
// are written meanwhile. A quota may count custom resources.
func MayUseCRDs(it *Item) bool {
	return TierOf(it.Key.Kind) != tierSetting || it.Key.Kind == meta.KindQuota
}

// Link gives each item its dependencies and its rank.
func Link(items []*Item, byKey map[meta.Key]*Item) {
	namespaces, inherited := map[string]*Item{}, map[string][]*Item{}
	for _, it := range items {
		kind := it.Key.Kind
		if kind == meta.KindNamespace || (kind == meta.KindSubNamespace && namespaces[it.Key.Name] == nil) {
			namespaces[it.Key.Name] = it
		} else if it.isPropagated() {
			inherited[it.Key.Namespace] = append(inherited[it.Key.Namespace], it)
		}
		it.Dependencies, it.Rank = nil, 0
	}
	for _, it := range items {
		dependencies := []*Item{namespaces[it.Key.Namespace]}
		if it.Key.Kind == meta.KindNamespace {
			own := jsontree.Map(it.Metadata(), "labels")
			parent := jsontree.Text(own, tenancy.LabelParent)
			template := jsontree.Text(own, tenancy.LabelTemplate)
			dependencies = append(dependencies, namespaces[parent], namespaces[template])
		}
		if it.CRD != nil {
			dependencies = append(dependencies, byKey[meta.Key{Kind: meta.KindCRD, Name: it.CRD.Name}])
		}
		if it.ResolveLate {
			gvk := it.Desired.GroupVersionKind()
			service := meta.Key{Kind: meta.KindAPIService, Name: gvk.Version + "." + gvk.Group}
			dependencies = append(dependencies, byKey[service])
		}
		for _, dependency := range dependencies {
			// Namespaces can name each other as parents. The server rejects such a cycle.
			if dependency != nil && !dependency.dependsOn(it) {
				it.Dependencies = append(it.Dependencies, dependency)
			}
		}
	}
	for _, it := range items {
		it.assignRank(inherited)
	}
}

func (it *Item) dependsOn(other *Item) bool {
	return it == other || slices.ContainsFunc(it.Dependencies, func(d *Item) bool { return d.dependsOn(other) })
}

// assignRank orders items by tier, and within one by the length of the chain that they wait for.
// inherited holds, by namespace, the objects that are copied into its sub-namespaces.
func (it *Item) assignRank(inherited map[string][]*Item) int {
	const chainLimit = 1 << 16
	if it.Rank > 0 {
		return it.Rank
	}
	it.Rank = 1 + int(TierOf(it.Key.Kind))*chainLimit
	if it.Key.Kind == meta.KindSecret && it.Desired != nil &&
		it.Desired.Object["type"] == string(corev1.SecretTypeServiceAccountToken) {
		it.Rank++ // the token controller deletes one whose ServiceAccount does not exist
	}
	earlier := it.Dependencies
	if it.Key.Kind == meta.KindSubNamespace { // so that, once ready, it has what it inherits
		earlier = slices.Concat(earlier, it.inheritance(inherited))
	}
	for _, other := range earlier {
		it.Rank = max(it.Rank, other.assignRank(inherited)+1)
	}
	return it.Rank
}

// inheritance returns the inherited objects of the item's namespace and of those above it.
func (it *Item) inheritance(inherited map[string][]*Item) []*Item {
	var found []*Item
	if it.Key.Namespace != "" {
		found = inherited[it.Key.Namespace]
	}
	for _, dependency := range it.Dependencies {
		if dependency.Key.Kind == meta.KindNamespace {
			found = slices.Concat(found, inherited[dependency.Key.Name], dependency.inheritance(inherited))
		}
	}
	return found
}

// Waves splits items into groups that are applied one after the other, each in parallel.
func Waves(items []*Item) [][]*Item {
	return GroupInOrder(items, func(it *Item) int { return it.Rank })
}

// GroupInOrder groups elements by rank, lowest first.
func GroupInOrder[T any](elements []T, rank func(T) int) [][]T {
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
