package kube_test

import (
	"fmt"
	"io"
	"iter"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	"github.com/pando-k8s/pando/internal/sandbox"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
	"github.com/pando-k8s/pando/kube"
)

// A server that has just started refuses ordinary users and does not know its custom resources yet.
func TestRealRestartIsRiddenOut(t *testing.T) {
	t.Parallel()
	f := &fixture{T: t, ctx: t.Context(), ns: "default"}
	opts := sandbox.Options{Dir: t.TempDir(), Disposable: true}
	f.ok(opts.FindBinaries(f.ctx, io.Discard))
	opts.ControllerManager = ""
	plane, err := sandbox.Start(f.ctx, opts)
	f.ok(err)
	t.Cleanup(func() { _ = plane.Stop() })

	f.direct = f.connect(plane.Config, kube.Options{})
	f.install(crd{group: "example.com", version: "v1", kind: "Widget", scope: "Namespaced"})
	f.put("clusterrolebinding", "user",
		"{roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: User, name: user}]}")
	cfg := rest.CopyConfig(plane.Config)
	cfg.Impersonate.UserName = "user"
	client, widgets := f.connect(cfg, kube.Options{}), f.resource("widgets")
	client.BePatient()
	sandboxtest.Eventually(t, "the user has rights", func() error {
		return lastError(client.List(f.ctx, widgets, kube.ListOptions{}))
	})
	next, stop := iter.Pull2(client.Watch(f.ctx, widgets, kube.ListOptions{}))
	defer stop()
	_, err, _ = next()
	f.ok(err)

	var (
		writers errgroup.Group
		done    atomic.Bool
	)
	for i, r := range []kube.Resource{widgets, widgets, f.resource("cm"), f.resource("cm")} {
		writers.Go(func() error {
			for n := 0; !done.Load(); n++ {
				body := &object{Object: map[string]any{"data": map[string]any{"n": fmt.Sprint(n)}}}
				if _, err := client.Apply(f.ctx, kube.Ref{Resource: r, Namespace: f.ns, Name: fmt.Sprint("w", i)}, body,
					kube.WriteOptions{}); err != nil {
					return err
				}
			}
			return nil
		})
	}
	f.ok(plane.Stop())
	restarted, err := sandbox.Start(f.ctx, opts)
	done.Store(true)
	f.ok(err)
	plane = restarted
	f.ok(writers.Wait())

	f.put("widgets", "last", "{}")
	for name := ""; name != "last"; {
		event, err, _ := next()
		f.ok(err)
		name = event.Object.GetName()
	}
}
