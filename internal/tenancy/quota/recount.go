package quota

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

// Shows reports whether an object of this UID and version has the outcome of the reserved request in it.
// An update can be stored only over the version that it was admitted for, so any later version settles it.
func Shows(uid types.UID, resourceVersion string, r v1alpha1.QuotaReservation) bool {
	order, err := resourceversion.CompareResourceVersion(resourceVersion, r.ResourceVersion)
	return uid == r.UID && (r.ResourceVersion == "" || err == nil && order > 0)
}

// Census is what was seen of a subtree. It may lag behind the cluster, but not behind an earlier Census.
type Census struct {
	At         time.Time
	Namespaces sets.Set[string]
	// Moved has the subtree of each of those namespaces for which a move is reserved.
	Moved map[string]sets.Set[string]
	// Objects has each resource's objects by namespace. It lacks the resources that could not be listed.
	Objects map[schema.GroupResource]map[string][]*Object
	// Settled are the requests whose outcome was known before the rest was read.
	Settled sets.Set[types.UID]

	// sums spares a repeated Recount, for which requests may be waiting, from adding up every object again.
	sums corev1.ResourceList
}

// Recount sets q's use to what the census saw, plus what the requests that it has not settled may add.
// So however old the census is, the use has all that was admitted and stored.
func Recount(q *v1alpha1.SubtreeQuota, census *Census) {
	q.Status.Reservations = slices.DeleteFunc(q.Status.Reservations, func(r v1alpha1.QuotaReservation) bool {
		return census.Settled.Has(r.Request)
	})
	reserved := map[place]corev1.ResourceList{}
	for _, r := range q.Status.Reservations {
		usage := r.Usage
		if r.Resource == Moves {
			usage = census.Unseen(r)
		}
		reserved[placeOf(r)] = greater(reserved[placeOf(r)], usage)
	}
	used := corev1.ResourceList{}
	for name, hard := range q.Spec.Hard {
		of, valid := ResourceOf(name)
		if _, listed := census.Objects[of]; valid && listed {
			total := census.total(name, of, reserved)
			total.Format = hard.Format // or it would depend on which object came first
			used[name] = total
		} else if last, ok := q.Status.Used[name]; ok {
			used[name] = last
		}
	}
	q.Status.ObservedGeneration, q.Status.Hard, q.Status.Used = q.Generation, q.Spec.Hard, used
	q.Status.Summary = Summary(q)
}

// Unseen returns how much of what a move has reserved the census does not have. The watch of namespaces may deliver
// a move before another delivers the objects that came with it.
func (c *Census) Unseen(move v1alpha1.QuotaReservation) corev1.ResourceList {
	unseen := corev1.ResourceList{}
	for name, reserved := range move.Usage {
		of, _ := ResourceOf(name)
		amount := reserved.DeepCopy()
		for namespace := range c.Moved[move.Name] {
			for _, o := range c.Objects[of][namespace] {
				amount.Sub(o.Usage(c.At)[name])
			}
		}
		if amount.Sign() > 0 {
			unseen[name] = amount
		}
	}
	return unseen
}

// total counts, for each name of an object, the larger of what is stored there and what is reserved for it.
func (c *Census) total(
	name corev1.ResourceName, of schema.GroupResource, reserved map[place]corev1.ResourceList,
) resource.Quantity {
	total := c.sum(name, of).DeepCopy()
	for at, usage := range reserved {
		amount, neighbours := usage[name].DeepCopy(), c.Objects[of][at.namespace]
		if i := slices.IndexFunc(neighbours, func(o *Object) bool { return o.Name == at.name }); i >= 0 {
			amount.Sub(neighbours[i].Usage(c.At)[name])
		}
		if amount.Sign() > 0 {
			total.Add(amount)
		}
	}
	return total
}

func (c *Census) sum(name corev1.ResourceName, of schema.GroupResource) resource.Quantity {
	sum, known := c.sums[name]
	if known {
		return sum
	}
	for _, objects := range c.Objects[of] {
		for _, o := range objects {
			sum.Add(o.Usage(c.At)[name])
		}
	}
	if c.sums == nil {
		c.sums = corev1.ResourceList{}
	}
	c.sums[name] = sum
	return sum
}
