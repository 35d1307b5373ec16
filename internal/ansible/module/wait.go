package module

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pando-k8s/pando/internal/poll"
	"github.com/pando-k8s/pando/kube"
)

const firstPause = 100 * time.Millisecond

type waitLimits struct {
	Wait        bool  `param:"wait"`
	WaitTimeout int64 `param:"wait_timeout"`
	WaitSleep   int64 `param:"wait_sleep"`
}

type waiting struct {
	waitLimits
	Condition condition `param:"wait_condition"`
}

type condition struct {
	Type   string `param:"type"`
	Status string `param:"status" choices:"True,False,Unknown,true,false"`
	Reason string `param:"reason"`
}

// waited is how a wait has ended.
type waited struct {
	found   []object
	seconds *int
	met     bool
}

// last returns the one object that was waited for, which is empty if it does not exist.
func (w waited) last() object {
	if len(w.found) == 0 {
		return object{}
	}
	return w.found[0]
}

// until reads q until met accepts what it finds, or the time is up.
func (w waitLimits) until(ctx context.Context, t *task, q query, met func([]object) bool) (waited, error) {
	start, longestPause := time.Now(), max(firstPause, time.Duration(w.WaitSleep)*time.Second)
	for pause := firstPause; ; pause = min(pause*3/2, longestPause) {
		found, err := t.find(ctx, q)
		if err != nil {
			return waited{}, err
		}
		left := time.Duration(w.WaitTimeout)*time.Second - time.Since(start)
		if done := met(found); done || left <= 0 {
			return waited{found: found, seconds: new(int(time.Since(start).Seconds())), met: done}, nil
		}
		if err := poll.Sleep(ctx, min(pause, left)); err != nil {
			return waited{}, err
		}
	}
}

func (w waiting) untilReady(ctx context.Context, t *task, ref kube.Ref) (waited, error) {
	return w.until(ctx, t, query{Ref: ref}, func(found []object) bool {
		if w.Condition.Type != "" {
			return len(found) > 0 && w.Condition.holds(found[0])
		}
		return len(found) > 0 && isReady(found[0])
	})
}

// goal completes "it is not ...".
func (w waiting) goal() string {
	if w.Condition.Type != "" {
		return "in the condition " + w.Condition.Type + "=" + w.Condition.status()
	}
	return "ready"
}

func (w waiting) warnOfUnusedCondition(t *task) {
	if !w.Wait && w.Condition.Type != "" {
		t.warn("wait_condition has no effect without wait")
	}
	if w.Condition.Type == "" && w.Condition != (condition{}) {
		t.warn("wait_condition has no effect without its type")
	}
}

func (c condition) status() string {
	switch c.Status {
	case "", "true":
		return "True"
	case "false":
		return "False"
	}
	return c.Status
}

func (c condition) holds(o object) bool {
	conditions, _ := field(o, "status", "conditions").([]any)
	return slices.ContainsFunc(conditions, func(item any) bool {
		entry, _ := item.(object)
		return entry["type"] == c.Type && entry["status"] == c.status() &&
			(c.Reason == "" || entry["reason"] == c.Reason)
	})
}

// isReady waits for no more than playbooks expect. `pando apply --wait` would also wait for volume claims, load
// balancers and custom resources, which a playbook may make ready only in a later task.
func isReady(o object) bool {
	status := func(name string) int64 {
		n, _ := field(o, "status", name).(int64)
		return n
	}
	replicas, _ := field(o, "spec", "replicas").(int64)
	observed := status("observedGeneration") == wrap(o).GetGeneration()
	switch wrap(o).GroupVersionKind().GroupKind().String() {
	case "Deployment.apps":
		return observed && status("replicas") == replicas && status("availableReplicas") == replicas &&
			status("unavailableReplicas") == 0
	case "DaemonSet.apps":
		wanted := status("desiredNumberScheduled")
		return observed && status("updatedNumberScheduled") == wanted && status("numberReady") == wanted
	case "StatefulSet.apps":
		updated := field(o, "spec", "updateStrategy", "type") == "OnDelete" || status("updatedReplicas") == replicas &&
			field(o, "status", "updateRevision") == field(o, "status", "currentRevision")
		return observed && updated && status("replicas") == replicas && status("readyReplicas") == replicas
	case "Pod":
		containers, _ := field(o, "status", "containerStatuses").([]any)
		return len(containers) > 0 && !slices.ContainsFunc(containers, func(item any) bool {
			container, _ := item.(object)
			return container["ready"] != true
		})
	}
	return true
}

// field returns nil for what is missing.
func field(o object, path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(o, path...)
	return value
}
