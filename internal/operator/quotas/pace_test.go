package quotas

import (
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestPace(t *testing.T) {
	p, key, now := &pace{quotas: map[client.ObjectKey]activity{}}, client.ObjectKey{Name: "budget"}, time.Now()
	trims := func() (called bool) {
		p.trim(key, now, func() bool { called = true; return true })
		return called
	}
	if trims() {
		t.Error("a replica that has never counted the quota trims it")
	}
	if !p.startCount(key, now) || trims() {
		t.Error("the first count must start, and keep reservations from being trimmed")
	}
	p.endCount(key, now)
	for end := now.Add(busyInterval); now.Before(end); now = now.Add(gatherFor / 2) {
		if !trims() || p.startCount(key, now) {
			t.Fatal("a busy quota must be trimmed, and not counted")
		}
	}
	if !trims() || !p.startCount(key, now) {
		t.Error("a quota that stays busy is never counted")
	}
	p.endCount(key, now)
	if !trims() || !p.startCount(key, now.Add(gatherFor)) {
		t.Error("a quota is not counted once it is quiet")
	}
}
