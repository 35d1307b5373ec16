package clusters

import (
	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/operator/events"
)

// eventLog writes the log lines and the Events of one Cluster.
type eventLog struct {
	logr.Logger
	recorder *events.Recorder
	declared *v1alpha1.Cluster
}

func newEventLog(log logr.Logger, recorder *events.Recorder, declared *v1alpha1.Cluster) eventLog {
	return eventLog{log.WithValues("cluster", client.ObjectKeyFromObject(declared).String()), recorder, declared}
}

// record creates an Event, and logs it.
func (e eventLog) record(eventType, reason, action, note string) {
	e.Info(note, "reason", reason)
	e.recorder.Eventf(e.declared, eventType, reason, action, "%s", note)
}
