package quotas

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/tenancy/quota"
)

func TestWhenAReusedReadHolds(t *testing.T) {
	in := func(namespace string, reservations ...v1alpha1.QuotaReservation) []*v1alpha1.SubtreeQuota {
		return []*v1alpha1.SubtreeQuota{{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace},
			Status:     v1alpha1.SubtreeQuotaStatus{Reservations: reservations},
		}}
	}
	pod, move := v1alpha1.QuotaReservation{Resource: "pods"}, v1alpha1.QuotaReservation{Resource: quota.Moves}
	names, now := []string{"leaf", "team", "root"}, time.Now()
	for name, test := range map[string]struct {
		answer answer
		quotas []*v1alpha1.SubtreeQuota
		want   bool
	}{
		"under a quota with no move": {answer{names, 3, now}, in("root", pod), true},
		"with nothing reused":        {answer{names, 0, now}, nil, true},
		"during a move":              {answer{names, 2, now}, in("root", pod, move), false},
		"above the quota":            {answer{names, 3, now}, in("team"), false},
		"when no quota was read":     {answer{names, 2, now}, nil, false},
		"after a slow write":         {answer{names, 3, now.Add(-rememberFor)}, in("root"), false},
		"in another tree":            {answer{[]string{"leaf", "team", "other"}, 2, now}, in("root"), false},
	} {
		if got := test.answer.holds(names, test.quotas, now); got != test.want {
			t.Errorf("%s: holds is %t", name, got)
		}
	}
}
