package quota

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

func request(t *testing.T, id string, of schema.GroupResource, old, object string) *Request {
	t.Helper()
	r, err := NewRequest(types.UID(id), of, []byte(old), []byte(object), time.Now())
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func limited(name corev1.ResourceName, hard int64) *v1alpha1.SubtreeQuota {
	q := &v1alpha1.SubtreeQuota{}
	q.Spec.Hard, q.Status.Used = corev1.ResourceList{name: number(hard)}, corev1.ResourceList{name: number(0)}
	return q
}

// claim is a stored PersistentVolumeClaim. The zero value is none.
type claim struct {
	name, uid     string
	version, size int
}

func (c claim) json() string {
	if c.uid == "" {
		return ""
	}
	return fmt.Sprintf(`{"metadata":{"name":%q,"uid":%q,"resourceVersion":"%d"},`+
		`"spec":{"resources":{"requests":{"storage":"%d"}}}}`, c.name, c.uid, c.version, c.size)
}

// simulation is a server that stores admitted requests in any order or never, and a leader whose cache lags.
type simulation struct {
	t        *testing.T
	random   *rand.Rand
	q        *v1alpha1.SubtreeQuota
	history  []map[string]claim
	seen     int // the leader's place in history
	inFlight map[types.UID][2]claim
}

func (s *simulation) stored() map[string]claim { return s.history[len(s.history)-1] }

func (s *simulation) admit(id string) {
	name := strconv.Itoa(s.random.IntN(5))
	old, next := claim{}, claim{name: name, uid: id, size: 1 + s.random.IntN(6)}
	if current, exists := s.stored()[name]; exists && s.random.IntN(2) == 0 {
		old, next.uid = current, current.uid
	}
	if r := request(s.t, id, volumeClaims, old.json(), next.json()); r.Fits(s.q) == nil {
		r.Reserve(s.q)
		s.inFlight[r.Request] = [2]claim{old, next}
	}
}

// finish ends a request. As on the server, it is stored only over what it was admitted for.
func (s *simulation) finish() {
	if ids := slices.Sorted(maps.Keys(s.inFlight)); len(ids) > 0 {
		id := ids[s.random.IntN(len(ids))]
		old, next := s.inFlight[id][0], s.inFlight[id][1]
		if delete(s.inFlight, id); s.stored()[next.name] == old && s.random.IntN(5) > 0 {
			next.version = len(s.history)
			s.history = append(s.history, maps.Clone(s.stored()))
			s.stored()[next.name] = next
		}
	}
}

func (s *simulation) remove() {
	s.history = append(s.history, maps.Clone(s.stored()))
	delete(s.stored(), strconv.Itoa(s.random.IntN(5)))
}

// census settles requests that have timed out only if it has caught up, as the leader does by asking the server.
func (s *simulation) census(lag int) *Census {
	s.seen = max(s.seen, len(s.history)-1-lag)
	var objects []*Object
	for _, c := range s.history[s.seen] {
		objects = append(objects, &Object{Name: c.name, usage: request(s.t, "", volumeClaims, "", c.json()).Usage})
	}
	census := &Census{
		Settled: sets.New[types.UID](),
		Objects: map[schema.GroupResource]map[string][]*Object{volumeClaims: {"": objects}},
	}
	for _, r := range s.q.Status.Reservations {
		c := s.history[s.seen][r.Name]
		if _, running := s.inFlight[r.Request]; Shows(types.UID(c.uid), strconv.Itoa(c.version), r) ||
			!running && lag == 0 {
			census.Settled.Insert(r.Request)
		}
	}
	return census
}

func TestTheLimitHoldsInAnyOrder(t *testing.T) {
	const limit = 12
	for seed := range uint64(60) {
		s := &simulation{
			t: t, random: rand.New(rand.NewPCG(seed, 0)), q: limited("requests.storage", limit),
			history: []map[string]claim{{}}, inFlight: map[types.UID][2]claim{},
		}
		totals := func() (stored, used int64) {
			for _, c := range s.stored() {
				stored += int64(c.size)
			}
			return stored, s.q.Status.Used.Name("requests.storage", resource.DecimalSI).Value()
		}
		taken := s.census(0)
		for step := range 300 {
			switch s.random.IntN(8) {
			case 0, 1, 2:
				s.admit(fmt.Sprint("request-", step))
			case 3, 4, 5:
				s.finish()
			case 6:
				s.remove()
			default: // the write comes long after the census
				Recount(s.q, taken)
				taken = s.census(s.random.IntN(4))
			}
			if stored, used := totals(); stored > limit || stored > used {
				t.Fatalf("seed %d, step %d: %d is stored, and the use is %d of %d", seed, step, stored, used, limit)
			}
		}
		clear(s.inFlight)
		Recount(s.q, s.census(0))
		if stored, used := totals(); stored != used || len(s.q.Status.Reservations) > 0 {
			t.Fatalf("seed %d: at rest %d is stored, but the status is %+v", seed, stored, s.q.Status)
		}
	}
}

func refused(t *testing.T, err error, reason string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), reason) {
		t.Fatalf("got error %v, want one that says %q", err, reason)
	}
}

func TestNothingFitsWhileTheUseIsUnknown(t *testing.T) {
	q, r := limited("pods", 5000), request(t, "a", pods, "", "{}")
	q.Status.Reservations = make([]v1alpha1.QuotaReservation, maxReservations)
	refused(t, r.Fits(q), "has 1000 requests that wait to be counted")
	q.Status = v1alpha1.SubtreeQuotaStatus{}
	refused(t, r.Fits(q), "has not counted pods yet")
}

func TestAnInfeasibleResizeDoesNotHideTheNext(t *testing.T) {
	const pod = `{"spec":{"containers":[{"name":"a","resources":{"requests":{"cpu":"%d"}}}]},"status":{
		"conditions":[{"type":"PodResizePending","reason":"Infeasible"}],
		"containerStatuses":[{"name":"a","resources":{"requests":{"cpu":"1"}}}]}}`
	r := request(t, "a", pods, fmt.Sprintf(pod, 900), fmt.Sprintf(pod, 8))
	refused(t, r.Fits(limited("cpu", 4)), "requested: cpu=7")
}

func TestAPodStopsCountingAfterItsGracePeriod(t *testing.T) {
	const pod = `{"metadata":{"deletionTimestamp":%q,"deletionGracePeriodSeconds":30}}`
	for ago, want := range map[time.Duration]string{0: "count/pods=1,pods=1", time.Hour: "count/pods=1"} {
		r := request(t, "a", pods, "", fmt.Sprintf(pod, time.Now().Add(-ago).Format(time.RFC3339)))
		if got := format(r.Usage); got != want {
			t.Errorf("%s after its deletion, a pod uses %s, want %s", ago, got, want)
		}
	}
}

func TestAResourceClaimOfAnOlderVersion(t *testing.T) {
	r := request(t, "a", resourceClaims, "", `{"spec":{"devices":{"requests":[{"deviceClassName":"gpu","count":2}]}}}`)
	refused(t, r.Fits(limited("gpu.deviceclass.resource.k8s.io/devices", 1)), "devices=2")
}

func TestAMoveCountsWhileItsObjectsAreNotCached(t *testing.T) {
	one := &Object{Name: "p", usage: corev1.ResourceList{"pods": number(1)}}
	for cached, want := range map[int]int64{0: 3, 2: 3, 4: 4} {
		q := limited("pods", 10)
		NewMove("move", &metav1.ObjectMeta{Name: "a"}, corev1.ResourceList{"pods": number(3)}).Reserve(q)
		Recount(q, &Census{
			Namespaces: sets.New("root", "a", "a-dev"), Moved: map[string]sets.Set[string]{"a": sets.New("a", "a-dev")},
			Objects: map[schema.GroupResource]map[string][]*Object{
				pods: {"a-dev": slices.Repeat([]*Object{one}, cached)},
			},
		})
		if used := q.Status.Used["pods"]; used.Value() != want {
			t.Errorf("with %d of the pods cached, %d count, want %d", cached, used.Value(), want)
		}
	}
}
