package fairqueue_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pando-k8s/pando/internal/operator/fairqueue"
)

// newQueue groups items by their first letter.
func newQueue(share, ceiling int, items string) *fairqueue.Queue {
	q := fairqueue.New(fairqueue.Limits{Share: share, SlowAfter: time.Second, Max: ceiling}, func(item string) string {
		return item[:1]
	})
	for item := range strings.FieldsSeq(items) {
		q.Add(item)
	}
	return q
}

func expect(t *testing.T, q *fairqueue.Queue, items string) {
	t.Helper()
	for want := range strings.FieldsSeq(items) {
		if got, _ := q.Get(); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}

func TestGroupsTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { expect(t, newQueue(9, 9, "a1 a2 a1 a3 b1 c1 b2"), "a1 b1 c1 a2 b2 a3") })
}

func TestAnItemInWorkWaitsUntilItIsDone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newQueue(9, 9, "a1")
		expect(t, q, "a1")
		q.Add("a1")
		q.Add("a2")
		expect(t, q, "a2")
		q.Done("a1")
		expect(t, q, "a1")
	})
}

func TestSlowItemsGiveUpTheirShareUpToMax(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, start := newQueue(1, 2, "a1 a2 a3 b1"), time.Now()
		expect(t, q, "a1 b1 a2")
		if waited := time.Since(start); waited != time.Second {
			t.Errorf("a2 came after %s", waited)
		}
		time.AfterFunc(time.Minute, q.ShutDown)
		if item, shutdown := q.Get(); !shutdown {
			t.Errorf("%s went beyond the ceiling", item)
		}
	})
}
