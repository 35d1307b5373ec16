package readiness

import (
	"strings"
	"testing"

	"github.com/pando-k8s/pando/manifest"
)

func TestReadiness(t *testing.T) {
	const (
		custom      = "example.com/v1 Gadget"
		job         = "batch/v1 Job"
		statefulSet = "apps/v1 StatefulSet"
		onDelete    = "spec: {replicas: 2, updateStrategy: {type: OnDelete}}, "
		addonStatus = `spec: {}, status: {observedGeneration: 2, sources: [{kind: ConfigMap, name: c,
  resourceVersion: "9"}], conditions: `
	)
	sourceAt := func(version string) Criteria {
		return Criteria{Sources: map[manifest.Reference]string{{Kind: "ConfigMap", Name: "c"}: version}}
	}
	// Every object is at generation 2.
	for name, test := range map[string]struct {
		kind, fields string
		criteria     Criteria
		want         State
		reason       string
	}{
		"no status, and none to come": {kind: custom, fields: "spec: {}", want: Ready},
		"no status yet": {custom, "status: {conditions: []}", Criteria{NeedsStatus: true},
			Progressing, "no status yet"},
		"stale Ready": {kind: custom, reason: "Ready is about generation 1, not 2",
			fields: "status: {observedGeneration: 2, conditions: [{type: Ready, status: 'True', " +
				"observedGeneration: 1}]}"},
		"stale Stalled": {kind: custom, reason: "generation 1",
			fields: "status: {conditions: [{type: Stalled, status: 'True', observedGeneration: 1}]}"},
		"fresh Ready beside an old condition": {kind: custom, want: Ready,
			fields: "status: {conditions: [{type: A, status: 'True', observedGeneration: 1}, {type: Ready, status: " +
				"'True', observedGeneration: 2}]}"},
		"not Programmed": {kind: custom, reason: "no address",
			fields: "status: {conditions: [{type: Accepted, status: 'True'}, {type: Programmed, status: 'False', " +
				"message: no address}]}"},
		"Ready outranks Available": {kind: custom, want: Ready,
			fields: "status: {conditions: [{type: Available, status: 'False'}, {type: Ready, status: 'True'}]}"},
		"Ready, but not Synced": {kind: custom, reason: "denied", fields: "status: {conditions: " +
			"[{type: Ready, status: 'True'}, {type: Synced, status: 'False', message: denied}]}"},
		"Failed, with no Ready": {kind: custom, reason: "Failed is true",
			fields: "status: {conditions: [{type: Failed, status: 'True'}]}"},
		"not Healthy": {kind: custom, reason: "Healthy is not true",
			fields: "status: {conditions: [{type: Healthy, status: 'False'}]}"},
		"Ready outranks Degraded": {kind: custom, want: Ready,
			fields: "status: {conditions: [{type: Degraded, status: 'True'}, {type: Ready, status: 'True'}]}"},
		"old string generation": {kind: custom, fields: "status: {observedGeneration: '1'}",
			reason: "not seen generation 2"},
		"fresh string generation": {kind: custom, fields: "status: {observedGeneration: '2'}", want: Ready},
		"hash for a generation":   {kind: custom, fields: "status: {observedGeneration: 5c7f}", want: Ready},

		"Job without a pod": {kind: job, fields: "status: {startTime: '2030-01-01T00:00:00Z', failed: 1}",
			reason: "no running pod"},
		"Job that runs": {kind: job, fields: "status: {active: 1}", want: Ready},
		"Job that must succeed": {job, "status: {active: 1, succeeded: 1}", Criteria{JobSuccess: true},
			Progressing, "not finished"},
		"Job that has succeeded": {job, "status: {conditions: [{type: Complete, status: 'True'}]}",
			Criteria{JobSuccess: true}, Ready, ""},
		"Job about to fail": {kind: job, want: Failed, reason: "too slow",
			fields: "status: {active: 1, conditions: [{type: FailureTarget, status: 'True', message: too slow}]}"},
		"suspended Job": {job, "spec: {suspend: true}", Criteria{JobSuccess: true}, Ready, ""},
		"failed Pod":    {kind: "v1 Pod", fields: "status: {phase: Failed}", want: Failed},

		"paused Deployment": {kind: "apps/v1 Deployment", fields: "spec: {paused: true, replicas: 1}", want: Ready},
		"OnDelete without pods": {kind: statefulSet,
			fields: onDelete + "status: {observedGeneration: 2}", reason: "0/2"},
		"OnDelete, old pods": {kind: statefulSet,
			fields: onDelete + "status: {observedGeneration: 2, readyReplicas: 2}", want: Ready},
		"OnDelete DaemonSet": {kind: "apps/v1 DaemonSet", want: Ready,
			fields: onDelete + "status: {observedGeneration: 2, desiredNumberScheduled: 3, numberAvailable: 3}"},
		"minReadySeconds": {kind: statefulSet, reason: "0/1",
			fields: "spec: {replicas: 1, minReadySeconds: 9}, status: {observedGeneration: 2, replicas: 1, " +
				"readyReplicas: 1, currentReplicas: 1}"},
		"ReplicationController": {kind: "v1 ReplicationController",
			fields: "spec: {replicas: 1}, status: {observedGeneration: 2}", reason: "0/1"},
		"new APIService": {kind: "apiregistration.k8s.io/v1 APIService", fields: "spec: {}",
			reason: "not available"},

		"Addon ready for an old source": {custom, addonStatus + "[{type: Ready, status: 'True'}]}", sourceAt("10"),
			Progressing, "ConfigMap c"},
		"Addon stalled on an old source": {custom, addonStatus + "[{type: Stalled, status: 'True'}]}", sourceAt("10"),
			Progressing, "ConfigMap c"},
		"Addon stalled on this source": {custom, addonStatus + "[{type: Stalled, status: 'True'}]}",
			sourceAt("9"), Failed, ""},
		"Addon ready for a newer source": {custom, addonStatus + "[{type: Ready, status: 'True'}]}",
			sourceAt("8"), Ready, ""},
		"Addon of an earlier operator": {custom, "status: {observedGeneration: 2}", sourceAt("10"), Ready, ""},
	} {
		version, kind, _ := strings.Cut(test.kind, " ")
		document := "{apiVersion: " + version + ", kind: " +
			kind + ", metadata: {name: a, generation: 2}, " + test.fields + "}"
		objects, err := manifest.Parse(name, []byte(document))
		if err != nil {
			t.Fatal(err)
		}
		if got := Check(objects[0].Unstructured, test.criteria); got.State != test.want ||
			!strings.Contains(got.Reason, test.reason) {
			t.Errorf("%s: got %+v, want state %d and a reason with %q", name, got, test.want, test.reason)
		}
	}
}
