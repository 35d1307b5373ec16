package cache

import (
	"context"
	"strings"
	"sync"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	// discoveryLag is about how long discovery takes to show what a CRD has come to serve.
	discoveryLag = 250 * time.Millisecond
	// maxDiscoveryInterval bounds the wait for a kind that no CRD announces, such as one of an aggregated API.
	maxDiscoveryInterval = 5 * time.Minute
)

// awaitKind returns once the cluster may serve the kind, or ctx ends. It asks discovery with a growing interval,
// and starts over whenever a CRD of the kind's group changes.
func (c *Cache[T]) awaitKind(ctx context.Context) {
	changed, unsubscribe := c.clients.crds.subscribe(ctx, c.opts.Kind.Group)
	defer unsubscribe()
	for pause := c.clients.crds.firstPause; ; {
		select {
		case <-ctx.Done():
			return
		case <-changed:
			pause = discoveryLag
		case <-time.After(pause):
			pause = min(2*pause, maxDiscoveryInterval)
		}
		// After a failed request, the cache cannot be sure that the kind is still absent.
		if _, err := resolve(ctx, c.clients.Discovery, c.opts.Kind, c.opts.Resource); !apierrors.IsNotFound(err) {
			return
		}
	}
}

// crdWatch is one watch of the CRDs' metadata for all caches, open only while one of them waits for its kind.
type crdWatch struct {
	crds metadata.ResourceInterface
	// firstPause is how long a cache waits before it asks discovery again, if no CRD changes.
	firstPause time.Duration

	mu     sync.Mutex
	groups map[chan struct{}]string // by subscriber
	stop   context.CancelFunc
}

func newCRDWatch(cfg *rest.Config) (*crdWatch, error) {
	client, err := metadata.NewForConfig(cfg)
	if err != nil {
		return nil, err
	}
	crds := client.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))
	return &crdWatch{crds: crds, firstPause: retryInterval, groups: map[chan struct{}]string{}}, nil
}

// subscribe signals each change of a CRD of group, until unsubscribe is called.
func (w *crdWatch) subscribe(ctx context.Context, group string) (changed <-chan struct{}, unsubscribe func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.groups) == 0 {
		ctx, w.stop = context.WithCancel(context.WithoutCancel(ctx))
		go w.run(ctx)
	}
	signal := make(chan struct{}, 1)
	w.groups[signal] = group
	return signal, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if delete(w.groups, signal); len(w.groups) == 0 {
			w.stop()
		}
	}
}

// run needs no list and no resource version: each new watch starts with an event for every CRD.
func (w *crdWatch) run(ctx context.Context) {
	pauses := wait.Backoff{Duration: retryInterval, Factor: 2, Steps: 100, Cap: maxDiscoveryInterval}
	for pause := pauses.DelayFunc(); ; {
		events, err := w.crds.Watch(ctx, metav1.ListOptions{})
		if err == nil {
			for event := range events.ResultChan() {
				if crd, ok := event.Object.(*metav1.PartialObjectMetadata); ok {
					w.signal(crd.Name)
				}
			}
			events.Stop()
			pause = pauses.DelayFunc()
		} else if apierrors.IsForbidden(err) {
			log.FromContext(ctx).Error(err, "cannot watch CRDs, so a new kind is seen late; "+
				"run 'pando install' to renew the roles")
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause()):
		}
	}
}

func (w *crdWatch) signal(crd string) {
	_, changed, _ := strings.Cut(crd, ".") // PLURAL.GROUP
	w.mu.Lock()
	defer w.mu.Unlock()
	for signal, group := range w.groups {
		if group == changed {
			select {
			case signal <- struct{}{}:
			default: // a signal is already pending
			}
		}
	}
}
