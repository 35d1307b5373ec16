// Package events writes the operator's Events.
//
// client-go's recorder keeps every Event for up to twelve minutes, to count its repeats. Ours report changes and so
// do not repeat, while a fleet makes thousands. This recorder keeps none that it has sent, and merges none.
package events

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/record/util"
	"k8s.io/client-go/tools/reference"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/internal/operator/names"
	"github.com/pando-k8s/pando/internal/text/shorten"
)

const (
	maxUnsent     = 1000
	retryInterval = 5 * time.Second
	giveUpAfter   = 2 * time.Minute

	reasonDeleted = "Deleted"
)

// Recorder sends Events in the background. It is safe for concurrent use.
type Recorder struct {
	server               client.Client
	log                  logr.Logger
	controller, instance string
	unsent               chan struct{}
}

// NewRecorder returns a recorder whose Events name controller as their source.
func NewRecorder(server client.Client, log logr.Logger, controller string) *Recorder {
	host, _ := os.Hostname() // it only tells replicas apart
	return &Recorder{server: server, log: log, controller: controller, instance: controller + "-" + host,
		unsent: make(chan struct{}, maxUnsent)}
}

// Eventf never blocks, and cuts the note to the length that an Event allows. An Event that cannot be sent is logged.
func (r *Recorder) Eventf(about runtime.Object, eventType, reason, action, format string, args ...any) {
	if event := r.newEvent(about, eventType, reason, action, fmt.Sprintf(format, args...)); event != nil {
		r.sendLater(event)
	}
}

// Deleted records a deletion by the operator. It makes the first try itself, also when ctx has just ended, so that
// neither a burst of deletions nor a shutdown loses the record.
func (r *Recorder) Deleted(ctx context.Context, about runtime.Object, note string) {
	event := r.newEvent(about, corev1.EventTypeNormal, reasonDeleted, "Delete", note)
	if event == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), retryInterval)
	defer cancel()
	if r.try(ctx, event) != nil {
		r.sendLater(event)
	}
}

// newEvent returns nil, and logs, for an object that cannot be referred to.
func (r *Recorder) newEvent(about runtime.Object, eventType, reason, action, note string) *eventsv1.Event {
	note = shorten.Message(note)
	regarding, err := reference.GetReference(r.server.Scheme(), about)
	if err != nil {
		r.log.Error(err, "cannot make an Event", "reason", reason, "note", note)
		return nil
	}
	now := time.Now()
	return &eventsv1.Event{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: cmp.Or(regarding.Namespace, metav1.NamespaceDefault),
			Name:      util.GenerateEventName(regarding.Name, now.UnixNano()),
		},
		EventTime: metav1.NewMicroTime(now), ReportingController: r.controller, ReportingInstance: r.instance,
		Regarding: *regarding, Type: eventType, Reason: reason, Action: action, Note: note,
	}
}

func (r *Recorder) sendLater(event *eventsv1.Event) {
	select {
	case r.unsent <- struct{}{}:
		go func() {
			defer func() { <-r.unsent }()
			if err := r.send(event); err != nil {
				r.log.Error(err, "cannot send an Event", "reason", event.Reason, "note", event.Note)
			}
		}()
	default:
		r.log.Info("dropped an Event, since too many wait for the server", "reason", event.Reason, "note", event.Note)
	}
}

// send tries again until the server has accepted or rejected the Event.
func (r *Recorder) send(event *eventsv1.Event) (last error) {
	done := func(ctx context.Context) (bool, error) {
		last = r.try(ctx, event)
		return last == nil || apierrors.IsInvalid(last) || apierrors.IsForbidden(last), nil
	}
	_ = wait.PollUntilContextTimeout(context.Background(), retryInterval, giveUpAfter, true, done)
	return last
}

// try gives up on an Event whose namespace has gone with the object, unless it reports a deletion:
// that goes to the operator's own namespace.
func (r *Recorder) try(ctx context.Context, event *eventsv1.Event) error {
	err := r.server.Create(ctx, event)
	if !apierrors.IsNotFound(err) && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return client.IgnoreAlreadyExists(err) // an earlier try may have arrived
	}
	if event.Reason != reasonDeleted || event.Namespace == names.Namespace {
		return nil
	}
	event.Namespace = names.Namespace
	return r.try(ctx, event)
}
