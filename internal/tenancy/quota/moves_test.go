package quota

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

func TestAQuotaShowsWhichCachesHaveMissedAMove(t *testing.T) {
	q := &v1alpha1.SubtreeQuota{}
	expect := func(when, version string, want bool) {
		t.Helper()
		if got := NoMoveSince(q, version); got != want {
			t.Errorf("%s, NoMoveSince(%q) is %t", when, version, got)
		}
	}
	expect("before the first count", "9", false)
	Recount(q, &Census{TreeVersion: "9"})
	Recount(q, &Census{TreeVersion: "20"})
	for version, want := range map[string]bool{"": false, "8": false, "9": true, "10": true} {
		expect("with no move", version, want)
	}

	NewMove("move", &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, nil).Reserve(q)
	Recount(q, &Census{TreeVersion: "30"})
	expect("during a move", "99", false)
	Recount(q, &Census{TreeVersion: "40", Settled: sets.New[types.UID]("move")})
	expect("after the move", "39", false)
	expect("after the move", "40", true)

	NewMove("next", &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "b"}}, nil).Reserve(q)
	Recount(q, &Census{TreeVersion: "35", Settled: sets.New[types.UID]("next")})
	expect("after a count by a leader that is behind", "39", false)
}
