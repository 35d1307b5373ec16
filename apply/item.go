package apply

import (
	"cmp"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

// object is short for the one type that every kind is held in.
type object = unstructured.Unstructured

// kindName is "Kind.group", or the bare kind in the core group, as an ApplySet records it.
type kindName string

const (
	kindNamespace     kindName = "Namespace"
	kindSecret        kindName = "Secret"
	kindConfigMap     kindName = "ConfigMap"
	kindService       kindName = "Service"
	kindPod           kindName = "Pod"
	kindClaim         kindName = "PersistentVolumeClaim"
	kindVolume        kindName = "PersistentVolume"
	kindQuota         kindName = "ResourceQuota"
	kindLimitRange    kindName = "LimitRange"
	kindAutoscaler    kindName = "HorizontalPodAutoscaler.autoscaling"
	kindNetworkPolicy kindName = "NetworkPolicy.networking.k8s.io"
	kindDeployment    kindName = "Deployment.apps"
	kindStatefulSet   kindName = "StatefulSet.apps"
	kindDaemonSet     kindName = "DaemonSet.apps"
	kindClusterRole   kindName = "ClusterRole.rbac.authorization.k8s.io"
	kindCRD           kindName = "CustomResourceDefinition.apiextensions.k8s.io"
	kindAPIService    kindName = "APIService.apiregistration.k8s.io"
	kindSubNamespace  kindName = "SubNamespace.accurate.cybozu.com"
)

func kindOf(obj *object) kindName { return kindName(obj.GroupVersionKind().GroupKind().String()) }

func (k kindName) groupKind() schema.GroupKind { return schema.ParseGroupKind(string(k)) }

// isCustom reports whether the kind's group is outside those that kube-apiserver itself serves.
func (k kindName) isCustom() bool { return !kube.IsBuiltInGroup(k.groupKind().Group) }

// key identifies an object whatever version it is read in.
type key struct {
	kind            kindName
	namespace, name string
}

func keyOf(obj *object) key { return key{kindOf(obj), obj.GetNamespace(), obj.GetName()} }

func idOf(obj *object) ObjectID {
	return ObjectID{APIVersion: obj.GetAPIVersion(), Kind: obj.GetKind(), Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

// presence is what a run knows of an item's live object.
type presence int

const (
	unread    presence = iota // it must be fetched before use
	absent                    // it does not exist
	present                   // it exists and may differ: see item.live
	proven                    // it exists and needs nothing
	forbidden                 // while observing: the user may not read it, perhaps only because its namespace is missing
)

// item is one object of the input on its way through a run. One goroutine at a time works on it.
type item struct {
	key      key
	source   manifest.Object
	desired  *object // the source, normalised
	resource kube.Resource
	// definition is set when the input itself holds the CRD of this kind.
	definition *definition
	// needs are the items that make this one's namespace or kind exist.
	needs []*item
	rank  int // lower ones are applied first
	// resolveLate is set when an APIService of the input has yet to serve this kind.
	resolveLate bool

	presence presence
	live     *object
	// wasLeaving is set when the run found the object being deleted.
	wasLeaving bool
	wasMember  bool // of the run's set, before the run
	owners     []metav1.OwnerReference
	// maker, on a prune candidate, is the other manager that made it.
	maker string
	// doubt says why a dry run that passed proves little.
	doubt  string
	faults []remark // against its schema
	change Change
}

func (it *item) ref() kube.Ref {
	return kube.Ref{Resource: it.resource, Namespace: it.key.namespace, Name: it.key.name}
}

// settled reports whether the run has decided what happens to the item.
func (it *item) settled() bool { return it.change.Action != "" }

func (it *item) failed() bool { return it.change.Action == Fail || it.change.Action == Skip }

// written reports whether the run changes the item's object, or plans to.
func (it *item) written() bool {
	return it.change.Action == Create || it.change.Action == Update || it.change.Action == Recreate
}

// isDoomed reports whether nothing has spared a prune candidate so far.
func (it *item) isDoomed() bool { return !it.settled() && it.live.GetDeletionTimestamp() == nil }

// hasLeft reports whether a prune candidate is no longer a member: it was deleted, or released.
func (it *item) hasLeft() bool { return leavesSet(it.change) }

func leavesSet(c Change) bool { return c.Action == Delete || c.Action == Absent || c.Action == Update }

func (it *item) noteOwners(obj *object) { it.owners = obj.GetOwnerReferences() }

func byKindAndName(a, b *item) int {
	return cmp.Or(cmp.Compare(a.key.kind, b.key.kind),
		cmp.Compare(a.key.namespace, b.key.namespace), cmp.Compare(a.key.name, b.key.name))
}

func sortedItems(items map[key]*item) []*item {
	return slices.SortedFunc(maps.Values(items), byKindAndName)
}

func (it *item) fail(err error) {
	it.change.Action, it.change.Err = Fail, concealError(err, it.desired, it.live)
}

func (it *item) skip(why string) { it.change.Action, it.change.Note = Skip, why }
