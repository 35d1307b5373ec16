package wait

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/readiness"
	"github.com/pando-k8s/pando/kube"
)

// Target is an object that has yet to become ready, or to be deleted.
type Target struct {
	resource    kube.Resource
	id          meta.ID
	uid         types.UID
	generation  int64
	managed     bool // it has ManagedLabel
	forDeletion bool
	expires     bool // it is a Job that the cluster removes once it has finished
	lookups     lookups
	criteria    readiness.Criteria

	done   bool
	reason string       // why it is not done
	last   *meta.Object // as last seen, while it is not done
	Err    error        // why it will not be, or was not in time
}

// ForReady returns the target for an object that was applied, or nil if that is ready under any criteria.
func ForReady(resource kube.Resource, obj *meta.Object) *Target {
	v, open := readiness.Check(obj, readiness.Criteria{JobSuccess: true}), lookupsFor(obj)
	if v.State == readiness.Ready && open.isZero() {
		return nil
	}
	return &Target{
		resource: resource, id: meta.IDOf(obj), uid: obj.GetUID(), generation: obj.GetGeneration(),
		reason: v.Reason, lookups: open,
		managed: jsontree.Text(obj.Object, "metadata", "labels", meta.ManagedLabel) == "true",
		expires: meta.KindOf(obj) == meta.KindJob && jsontree.Get(obj.Object, "spec", "ttlSecondsAfterFinished") != nil,
	}
}

// ForDeletion returns the target for an object that is being deleted.
func ForDeletion(resource kube.Resource, obj *meta.Object) *Target {
	return &Target{resource: resource, id: meta.IDOf(obj), uid: obj.GetUID(), forDeletion: true,
		reason: WhyStillThere(obj)}
}

// update updates the target from the object's latest state, which is nil if it does not exist.
func (t *Target) update(obj *meta.Object) {
	switch {
	case t.forDeletion:
		if t.done = obj == nil || obj.GetUID() != t.uid; !t.done {
			t.reason = WhyStillThere(obj)
		}
	case obj == nil && t.expires:
		if t.done = true; t.criteria.JobSuccess {
			t.Err = errors.New("it was removed before its result could be seen; raise spec.ttlSecondsAfterFinished")
		}
	case obj == nil:
		t.reason = "it no longer exists"
	case obj.GetUID() == t.uid && obj.GetGeneration() < t.generation: // a cache that lags behind our write
	default:
		v := readiness.Check(obj, t.criteria)
		t.done, t.reason, t.last = v.State != readiness.Progressing, v.Reason, obj
		if v.State == readiness.Failed {
			t.Err = errors.New("failed: " + t.reason)
		} else if t.done {
			t.last = nil
		}
	}
}

// WhyStillThere says why an object that is being deleted still exists.
func WhyStillThere(obj *meta.Object) string {
	if finalizers := obj.GetFinalizers(); len(finalizers) > 0 {
		return "it is waiting for the finalizers " + strings.Join(finalizers, ", ")
	}
	return "it is still being deleted"
}

func (t *Target) failUnlessDone(err error, timedOut bool, timeout time.Duration) {
	switch {
	case t.done:
	case !timedOut:
		t.Err = fmt.Errorf("watch it: %w", err)
	case t.forDeletion:
		t.Err = fmt.Errorf("not gone after %s: %s; see that its controller is running", timeout, t.reason)
	default:
		t.Err = fmt.Errorf("not ready after %s: %s", timeout, t.reason)
	}
}
