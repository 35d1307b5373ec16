package apply

import (
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pando-k8s/pando/kube"
)

// target is an object that has yet to become ready, or to go.
type target struct {
	resource   kube.Resource
	id         ObjectID
	uid        types.UID
	generation int64
	managed    bool // it has managedLabel
	mustGo     bool
	expires    bool // it is a Job that the cluster removes once it has finished
	questions  questions
	criteria   criteria

	done   bool
	reason string  // why it is not done
	last   *object // as last seen, while it is not done
	err    error   // why it will not be, or was not in time
}

// awaitReady returns nil for an object that is ready as it stands, whatever the criteria turn out to be.
func awaitReady(resource kube.Resource, obj *object) *target {
	v, open := readiness(obj, criteria{jobSuccess: true}), questionsAbout(obj)
	if v.state == ready && open.isZero() {
		return nil
	}
	return &target{
		resource: resource, id: idOf(obj), uid: obj.GetUID(), generation: obj.GetGeneration(),
		reason: v.reason, questions: open,
		managed: text(obj.Object, "metadata", "labels", managedLabel) == "true",
		expires: kindOf(obj) == kindJob && valueAt(obj.Object, "spec", "ttlSecondsAfterFinished") != nil,
	}
}

func awaitGone(resource kube.Resource, obj *object) *target {
	return &target{resource: resource, id: idOf(obj), uid: obj.GetUID(), mustGo: true, reason: whyStillThere(obj)}
}

// see takes in the object's latest state, which is nil when there is none.
func (t *target) see(obj *object) {
	switch {
	case t.mustGo:
		if t.done = obj == nil || obj.GetUID() != t.uid; !t.done {
			t.reason = whyStillThere(obj)
		}
	case obj == nil && t.expires:
		if t.done = true; t.criteria.jobSuccess {
			t.err = errors.New("it was removed before its result could be seen; raise spec.ttlSecondsAfterFinished")
		}
	case obj == nil:
		t.reason = "it no longer exists"
	case obj.GetUID() == t.uid && obj.GetGeneration() < t.generation: // a cache that lags behind our write
	default:
		v := readiness(obj, t.criteria)
		t.done, t.reason, t.last = v.state != progressing, v.reason, obj
		if v.state == failed {
			t.err = errors.New("failed: " + t.reason)
		} else if t.done {
			t.last = nil
		}
	}
}

func whyStillThere(obj *object) string {
	if finalizers := obj.GetFinalizers(); len(finalizers) > 0 {
		return "it is held by the finalizers " + strings.Join(finalizers, ", ")
	}
	return "it is still being deleted"
}
