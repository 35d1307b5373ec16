package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/pando-k8s/pando/internal/text/fastjson"
)

const (
	// watchLifetime is how long the server is asked to keep one connection, which exposes a dead one.
	watchLifetime = 5 * time.Minute
	// healthyWatch is how long a connection must last to count as a success.
	healthyWatch = 5 * time.Second
)

// Watch yields Added for each object that exists, then Synced, then every change. It ends when
// the caller leaves the loop, or with an error, which is ctx's own once that is done.
//
// It resumes after a break. If the server has forgotten where it was, it lists again and yields
// the difference: states in between may be skipped, but never the final one.
func (c *Client) Watch(ctx context.Context, r Resource, opts ListOptions) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		w := &watcher{
			client: c, resource: r, opts: opts, yield: yield, known: map[objectKey]objectVersion{}, mustList: true,
		}
		err := c.withResource(ctx, &w.resource, func() error { return w.run(ctx) })
		if !errors.Is(err, errStopped) {
			yield(Event{}, cmp.Or(ctx.Err(), err))
		}
	}
}

type watcher struct {
	client   *Client
	resource Resource
	opts     ListOptions
	yield    func(Event, error) bool

	known           map[objectKey]objectVersion // what the consumer has been told
	resourceVersion string                      // where to resume
	mustList        bool
	synced          bool
	advanced        bool // the last connection delivered an event
}

func (w *watcher) run(ctx context.Context) error {
	if err := w.resource.checkVerb("watch"); err != nil {
		return err
	}
	pacer := w.client.newBackoff()
	for {
		step, started := w.follow, time.Now()
		if w.mustList {
			step = w.relist
		}
		w.advanced = false
		disconnected, err := step(ctx)
		// Only connections that keep failing at once, without an event, use up the retry budget.
		if w.advanced || time.Since(started) > healthyWatch {
			pacer = w.client.newBackoff()
		}
		budget := w.client.limits.outage
		switch {
		case err == nil && w.mustList:
			w.mustList = false
			continue
		case err == nil:
			pacer.since, budget = time.Now(), watchLifetime
		case statusCode(err) == http.StatusGone ||
			apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge):
			w.mustList = true
		case !disconnected:
			return err
		}
		if !pacer.pause(ctx, retryAfter(err), budget) {
			return cmp.Or(ctx.Err(), err)
		}
	}
}

// relist reads one consistent snapshot, and reports how it differs from what the consumer knows.
func (w *watcher) relist(ctx context.Context) (disconnected bool, err error) {
	present := make(map[objectKey]bool, len(w.known))
	for token := ""; ; {
		p, err := w.client.page(ctx, w.resource, w.opts, token, func(u *unstructured.Unstructured) bool {
			present[keyOf(u)] = true
			return w.emit(u)
		})
		if err != nil {
			return p.disconnected, err
		}
		w.resourceVersion, token = p.resourceVersion, p.next
		if token == "" {
			break
		}
	}
	if !w.emitDeletedExcept(present) {
		return false, errStopped
	}
	if !w.synced && !w.yield(Event{Type: Synced}, nil) {
		return false, errStopped
	}
	w.synced = true
	return false, nil
}

// follow reads one watch connection. It returns no error if the server closed it cleanly.
func (w *watcher) follow(ctx context.Context) (disconnected bool, err error) {
	req, err := newCollectionRequest(w.resource, w.opts, "watch")
	if err != nil {
		return false, err
	}
	req.query.Set("watch", "true")
	req.query.Set("allowWatchBookmarks", "true")
	req.query.Set("resourceVersion", w.resourceVersion)
	req.query.Set("timeoutSeconds", strconv.Itoa(int(watchLifetime.Seconds())))
	req.idleTimeouts = &idleTimeouts{header: w.client.limits.idle, body: watchLifetime + time.Minute}
	body, _, err := w.client.open(ctx, req)
	if err != nil {
		return false, err
	}
	defer body.Close()

	items, stream := newItemNormalizer(w.resource, w.opts), fastjson.NewStream(body)
	for stream.More() {
		event := stream.Object()
		if event == nil {
			err := w.client.streamError(stream)
			return classify(err) == dropped, fmt.Errorf("watch %s: %w", w.resource, err)
		}
		if err := w.handle(event, items); err != nil {
			return classify(err) != permanent, err
		}
	}
	return false, nil
}

func (w *watcher) handle(event map[string]any, items *itemNormalizer) error {
	kind, _ := event["type"].(string)
	object, ok := event["object"].(map[string]any)
	if !ok {
		return fmt.Errorf("watch %s: %w", w.resource, errMalformed)
	}
	if kind == "ERROR" {
		statusErr := &apierrors.StatusError{}
		if runtime.DefaultUnstructuredConverter.FromUnstructured(object, &statusErr.ErrStatus) != nil {
			return fmt.Errorf("watch %s: %w", w.resource, errMalformed)
		}
		return statusErr
	}
	if position, _, _ := unstructured.NestedString(object, "metadata", "resourceVersion"); position != "" {
		w.advanced = w.advanced || position != w.resourceVersion
		w.resourceVersion = position
	}
	for _, u := range items.ofEvent(object, w.opts.Table) {
		switch EventType(kind) { // A bookmark only advances the resource version.
		case Added, Modified:
			ok = w.emit(u)
		case Deleted:
			ok = w.emitDeleted(u)
		}
		if !ok {
			return errStopped
		}
	}
	return nil
}
