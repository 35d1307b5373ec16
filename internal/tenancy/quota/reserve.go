package quota

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

// maxReservations keeps a status small enough to store, also while no leader counts.
const maxReservations = 1000

// Request is a change that may need quota.
type Request struct {
	// QuotaReservation has the usage under all names, of which each quota keeps its own.
	v1alpha1.QuotaReservation
	// Mandatory is set for inherited policy, which is counted and never refused.
	// A tenant could otherwise keep it out by using up the limit.
	Mandatory bool

	before corev1.ResourceList
	pod    *corev1.Pod
}

// NewRequest reads the JSON of an object that is created or, if there is an old one, updated.
func NewRequest(id types.UID, of schema.GroupResource, old, object []byte, now time.Time) (*Request, error) {
	r := &Request{}
	after, err := Measure(of, func(into any) error {
		err := json.Unmarshal(object, into)
		if pod, ok := into.(*corev1.Pod); ok {
			// An earlier resize that was infeasible would hide the size that this one asks for.
			r.pod, pod.Status.Conditions = pod, nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	r.QuotaReservation = v1alpha1.QuotaReservation{
		Request: id, Resource: of.String(), Namespace: after.Namespace, Name: after.Name, UID: after.UID,
		Usage: after.Usage(now),
	}
	if len(old) > 0 {
		before, err := Measure(of, func(into any) error { return json.Unmarshal(old, into) })
		if err != nil {
			return nil, err
		}
		r.UID, r.ResourceVersion, r.before = before.UID, before.ResourceVersion, before.Usage(now)
	}
	return r, nil
}

// Concerns reports whether q has anything to refuse or to reserve. A move always leaves a reservation,
// since that is what keeps the label on the namespaces below it.
func (r *Request) Concerns(q *v1alpha1.SubtreeQuota) bool {
	return r.Resource == Moves || len(excess(r.Usage, r.before, q.Spec.Hard)) > 0 ||
		checkSpecified(r.pod, q.Spec.Hard) != nil
}

// Fits returns why q refuses the request, or nil.
func (r *Request) Fits(q *v1alpha1.SubtreeQuota) error {
	if r.Mandatory || slices.ContainsFunc(q.Status.Reservations, r.is) {
		return nil
	}
	if err := checkSpecified(r.pod, q.Spec.Hard); err != nil {
		return fmt.Errorf("failed quota: SubtreeQuota %s/%s: %w", q.Namespace, q.Name, err)
	}
	for _, name := range names(excess(r.Usage, r.before, q.Spec.Hard)) {
		if _, counted := q.Status.Used[name]; !counted {
			return fmt.Errorf("status unknown for quota: SubtreeQuota %s/%s has not counted %s yet; %s",
				q.Namespace, q.Name, name, whyUncounted(q))
		}
	}
	if err := Check(q, r.charge(q)); err != nil {
		return err
	}
	if len(q.Status.Reservations) >= maxReservations {
		return fmt.Errorf("status unknown for quota: SubtreeQuota %s/%s has %d requests that wait to be counted; "+
			"try again in a minute", q.Namespace, q.Name, len(q.Status.Reservations))
	}
	return nil
}

func whyUncounted(q *v1alpha1.SubtreeQuota) string {
	if stalled := meta.FindStatusCondition(q.Status.Conditions, "Stalled"); stalled != nil {
		return stalled.Message
	}
	return "try again once it is Ready"
}

// Repeats reports whether r creates an object like one that q has reserved for in the same namespace.
func (r *Request) Repeats(q *v1alpha1.SubtreeQuota) bool {
	alike := func(other v1alpha1.QuotaReservation) bool {
		return other.Resource == r.Resource && other.Namespace == r.Namespace
	}
	return r.ResourceVersion == "" && slices.ContainsFunc(q.Status.Reservations, alike)
}

// FitsResourceQuota returns the refusal that the API server would give for q. One with scopes is left to the server.
func (r *Request) FitsResourceQuota(q *corev1.ResourceQuota) error {
	if len(q.Spec.Scopes) > 0 || q.Spec.ScopeSelector != nil {
		return nil
	}
	return check("ResourceQuota "+q.Namespace+"/"+q.Name, q.Status.Hard, q.Status.Used, r.Usage)
}

// charge is what the request adds to q's use. A name holds one object at a time, so requests for it share a charge.
func (r *Request) charge(q *v1alpha1.SubtreeQuota) corev1.ResourceList {
	held := r.before
	for _, other := range q.Status.Reservations {
		if placeOf(other) == placeOf(r.QuotaReservation) {
			held = greater(held, other.Usage)
		}
	}
	return excess(r.Usage, held, q.Spec.Hard)
}

// Reserve records the request in q's status, whether or not it fits. It reports whether that changed anything.
func (r *Request) Reserve(q *v1alpha1.SubtreeQuota) bool {
	if !r.Concerns(q) || slices.ContainsFunc(q.Status.Reservations, r.is) {
		return false
	}
	for name, amount := range r.charge(q) {
		if _, counted := q.Status.Used[name]; counted {
			Add(q.Status.Used, corev1.ResourceList{name: amount})
		}
	}
	reservation := r.QuotaReservation
	reservation.Usage = excess(r.Usage, nil, q.Spec.Hard)
	q.Status.Reservations = append(q.Status.Reservations, reservation)
	q.Status.Summary = Summary(q)
	return true
}

// Release takes back the reservation of a request that is refused after all. Its charge stays until the next
// Recount, since another request for the same name may share it.
func (r *Request) Release(q *v1alpha1.SubtreeQuota) bool {
	before := len(q.Status.Reservations)
	q.Status.Reservations = slices.DeleteFunc(q.Status.Reservations, r.is)
	return len(q.Status.Reservations) < before
}

func (r *Request) is(reservation v1alpha1.QuotaReservation) bool {
	return reservation.Request == r.Request
}

// place is a name under which an object can be stored.
type place struct{ resource, namespace, name string }

func placeOf(r v1alpha1.QuotaReservation) place { return place{r.Resource, r.Namespace, r.Name} }
