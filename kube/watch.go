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
		w := &watcher{client: c, resource: r, opts: opts, yield: yield, known: map[objectKey]revision{}, mustList: true}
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

	known    map[objectKey]revision // what the consumer has been told
	position string                 // where to resume
	mustList bool
	synced   bool
	advanced bool // the last connection brought news
}

func (w *watcher) run(ctx context.Context) error {
	if err := w.resource.allow("watch"); err != nil {
		return err
	}
	pace := w.client.newBackoff()
	for {
		step, started := w.follow, time.Now()
		if w.mustList {
			step = w.relist
		}
		w.advanced = false
		broke, err := step(ctx)
		// Only connections that fail at once, again and again, with nothing to say, use up the budget.
		if w.advanced || time.Since(started) > healthyWatch {
			pace = w.client.newBackoff()
		}
		budget := w.client.limits.outage
		switch {
		case err == nil && w.mustList:
			w.mustList = false
			continue
		case err == nil:
			pace.since, budget = time.Now(), watchLifetime
		case statusCode(err) == http.StatusGone || apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge):
			w.mustList = true
		case !broke:
			return err
		}
		if !pace.pause(ctx, retryAfter(err), budget) {
			return cmp.Or(ctx.Err(), err)
		}
	}
}

// relist reads one consistent snapshot, and reports how it differs from what the consumer knows.
func (w *watcher) relist(ctx context.Context) (broke bool, err error) {
	present := make(map[objectKey]bool, len(w.known))
	for token := ""; ; {
		p, err := w.client.page(ctx, w.resource, w.opts, token, func(u *unstructured.Unstructured) bool {
			present[keyOf(u)] = true
			return w.observe(u)
		})
		if err != nil {
			return p.broke, err
		}
		w.position, token = p.resourceVersion, p.next
		if token == "" {
			break
		}
	}
	if !w.forgetAllBut(present) {
		return false, errStopped
	}
	if !w.synced && !w.yield(Event{Type: Synced}, nil) {
		return false, errStopped
	}
	w.synced = true
	return false, nil
}

// follow reads one watch connection. It returns no error if the server ended it in good order.
func (w *watcher) follow(ctx context.Context) (broke bool, err error) {
	req, err := newCollectionRequest(w.resource, w.opts, "watch")
	if err != nil {
		return false, err
	}
	req.query.Set("watch", "true")
	req.query.Set("allowWatchBookmarks", "true")
	req.query.Set("resourceVersion", w.position)
	req.query.Set("timeoutSeconds", strconv.Itoa(int(watchLifetime.Seconds())))
	req.silence = &silence{beforeAnswer: w.client.limits.silence, withinAnswer: watchLifetime + time.Minute}
	body, _, err := w.client.open(ctx, req)
	if err != nil {
		return false, err
	}
	defer body.Close()

	items, stream := newItemShaper(w.resource, w.opts), fastjson.NewStream(body)
	for stream.More() {
		event := stream.Object()
		if event == nil {
			err := w.client.streamError(stream)
			return classify(err) == dropped, fmt.Errorf("watch %s: %w", w.resource, err)
		}
		if err := w.handle(event, items); err != nil {
			return classify(err) != verdict, err
		}
	}
	return false, nil
}

func (w *watcher) handle(event map[string]any, items *itemShaper) error {
	kind, _ := event["type"].(string)
	object, ok := event["object"].(map[string]any)
	if !ok {
		return fmt.Errorf("watch %s: %w", w.resource, errMalformed)
	}
	if kind == "ERROR" {
		refused := &apierrors.StatusError{}
		if runtime.DefaultUnstructuredConverter.FromUnstructured(object, &refused.ErrStatus) != nil {
			return fmt.Errorf("watch %s: %w", w.resource, errMalformed)
		}
		return refused
	}
	if position, _, _ := unstructured.NestedString(object, "metadata", "resourceVersion"); position != "" {
		w.advanced = w.advanced || position != w.position
		w.position = position
	}
	for _, u := range items.ofEvent(object, w.opts.Table) {
		switch EventType(kind) { // A bookmark only moves the position.
		case Added, Modified:
			ok = w.observe(u)
		case Deleted:
			ok = w.forget(u)
		}
		if !ok {
			return errStopped
		}
	}
	return nil
}
