package cache

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

func TestMain(c *testing.M) { sandboxtest.Main(c) }

// The caches would not ask again for an hour, so only the watch can tell them of the kind.
func TestAnAbsentKindIsAwaitedWithOneWatch(t *testing.T) {
	server := sandboxtest.Shared(t)
	proxy := apiproxy.Start(t, server.Config)
	clients, err := NewClients(proxy.Config)
	if err != nil {
		t.Fatal(err)
	}
	clients.crds.firstPause = time.Hour
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	start := func(group string) *Cache[*unstructured.Unstructured] {
		c := New(clients, Options[*unstructured.Unstructured]{
			Kind:      schema.GroupVersionKind{Group: group, Kind: "Widget"},
			Summarize: func(u, _ *unstructured.Unstructured) (*unstructured.Unstructured, error) { return u, nil },
			Index:     func(*unstructured.Unstructured) string { return "" },
			OnChange:  func(_, _ *unstructured.Unstructured) {}, OnState: func() {},
		})
		running.Go(func() { c.Run(ctx) })
		return c
	}
	awaitPhase := func(c *Cache[*unstructured.Unstructured], want Phase) {
		sandboxtest.Eventually(t, "the phase", func() error {
			if state := c.State(); state.Phase != want {
				return fmt.Errorf("it is %v, want %v", state, want)
			}
			return nil
		})
	}
	late, never := start("late.test"), start("never.test")
	awaitPhase(late, Absent)
	awaitPhase(never, Absent)

	const crd = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.late.test}
spec:
  group: late.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`
	if _, err := server.TryKubectl(t, crd, "create", "-f", "-"); err != nil {
		t.Fatal(err)
	}
	awaitPhase(late, Synced)
	stop()
	running.Wait()
	sandboxtest.Eventually(t, "one request of each", func() error {
		counts := map[string]int{}
		for _, r := range proxy.Requests() {
			counts[r.Path[strings.LastIndex(r.Path, "/")+1:]]++
		}
		if counts["never.test"] != 1 || counts["customresourcedefinitions"] != 1 {
			return fmt.Errorf("the requests are %v", counts)
		}
		return nil
	})
}
