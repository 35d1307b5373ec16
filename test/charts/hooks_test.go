package charts_test

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
	"github.com/pando-k8s/pando/kube"
)

// kubelet ends each pod of a namespace, since a sandbox has no nodes.
type kubelet struct {
	mu sync.Mutex
	// started has the hook of each pod, and the version in the chart's ConfigMap at that time.
	started []string
	// phases overrides Succeeded for some hooks.
	phases map[string]string
}

func (f *fixture) startKubelet() *kubelet {
	namespace := f.ns
	client, err := kube.New(f.server.Config, kube.Options{})
	f.must(err)
	k := &kubelet{phases: map[string]string{}}
	pods := kube.Resource{Version: "v1", Kind: "Pod", Plural: "pods", Namespaced: true}
	status, err := client.Subresource(f.Context(), pods, "status")
	f.must(err)
	configMaps := kube.Resource{Version: "v1", Kind: "ConfigMap", Plural: "configmaps", Namespaced: true}
	var running sync.WaitGroup
	f.Cleanup(running.Wait)
	running.Go(func() {
		ctx := f.Context()
		for event, err := range client.Watch(ctx, pods, kube.ListOptions{Namespace: namespace}) {
			if err != nil || event.Type != kube.Added {
				continue
			}
			hook, version := event.Object.GetLabels()["job-name"], "none"
			if hook == "" && len(event.Object.GetOwnerReferences()) > 0 {
				continue
			}
			if config, err := client.Get(ctx,
				kube.Ref{Resource: configMaps, Namespace: namespace, Name: "app"}); err == nil {
				version = fmt.Sprint(config.Object["data"].(map[string]any)["version"])
			}
			hook = cmp.Or(hook, event.Object.GetName())
			k.mu.Lock()
			k.started = append(k.started, hook+" sees "+version)
			patch := fmt.Appendf(nil, `{"status":{"phase":%q}}`, cmp.Or(k.phases[hook], "Succeeded"))
			k.mu.Unlock()
			ref := kube.Ref{Resource: status, Namespace: namespace, Name: event.Object.GetName()}
			// It may be deleted already.
			_, _ = client.Patch(ctx, ref, types.MergePatchType, patch, kube.WriteOptions{})
		}
	})
	return k
}

func (k *kubelet) setPhase(hook, phase string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.phases[hook] = phase
}

// take returns the pods that have started since the last call.
func (k *kubelet) take() (started []string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	started, k.started = k.started, nil
	return started
}

const app = "--chart ./app --release app"

func TestHooksRunAsInHelm(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "hooks")
	oracle := f.inAnotherNamespace()
	pods, oraclePods := f.startKubelet(), oracle.startKubelet()
	compare := func(want ...string) {
		t.Helper()
		f.wantEqual("Helm's hooks", oraclePods.take(), want)
		f.wantEqual("Pando's hooks", pods.take(), want)
		const left = "get jobs,serviceaccounts,configmaps -o name"
		f.wantEqual("what the delete policies leave", f.kubectl(left), oracle.kubectl(left))
	}

	f.withoutWrites(1, "diff "+app, `> run       ServiceAccount zfirst (pre-install hook)
> run       Pod zfirst (pre-install hook)
> run       Job prepare (pre-install hook)
> run       Job migrate (pre-install hook)
> run       Job announce (post-install hook)
1 to create`)
	f.withoutWrites(1, "diff -o json "+app, `"event": "post-install"`)
	f.converge(app, "> ran       Job announce")
	oracle.helm("install app ./app")
	compare("zfirst sees none", "prepare sees none", "migrate sees none", "announce sees one")

	f.converge(app + " --set version=two")
	oracle.helm("upgrade app ./app --set version=two")
	compare("migrate sees one", "announce sees two")

	t.Log("a value that only a hook reads is a change too")
	f.converge(app + " --set version=two,migration=two")
	oracle.helm("upgrade app ./app --set version=two,migration=two")
	compare("migrate sees two", "announce sees two")

	f.converge(app + " --no-hooks --set version=three")
	oracle.helm("upgrade app ./app --no-hooks --set version=three")
	compare()

	f.withoutWrites(0, "delete --applyset app --dry-run", "Job drain (pre-delete hook)")
	f.pando(0, "delete --applyset app")
	oracle.helm("uninstall app")
	compare("drain sees three", "sweep sees none")
	f.wantEqual("the Secrets that are left", f.kubectl("get secrets -o name"), "")
}

func TestAFailedHookStopsTheRunAndIsRunAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "hooks")
	pods := f.startKubelet()
	pods.setPhase("zfirst", "Failed")
	f.pando(1, "apply "+app, "pre-install hook: Pod "+f.ns+"/zfirst has failed")
	pods.setPhase("zfirst", "")
	pods.setPhase("migrate", "Failed")
	f.pando(1, "apply "+app, "pre-install hook", "Job "+f.ns+"/migrate")
	f.wantEqual("the Jobs", f.kubectl("get jobs -o name"), "job.batch/migrate")
	pods.take()

	pods.setPhase("migrate", "")
	pods.setPhase("announce", "Failed")
	f.pando(1, "apply "+app, "post-install hook")
	f.wantEqual("the hooks", pods.take(),
		[]string{"zfirst sees none", "prepare sees none", "migrate sees none", "announce sees one"})
	f.wantEqual("the Jobs", f.kubectl("get jobs -o name"), "job.batch/migrate")

	pods.setPhase("announce", "")
	f.converge(app)
	f.wantEqual("the hooks", pods.take(), []string{"announce sees one"})
}

func TestASlowHookIsWaitedForAndNotStartedAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "hooks")
	pods := f.startKubelet()
	f.converge(app)
	pods.take()
	pods.setPhase("migrate", "Running")
	const upgrade = "apply --set version=two " + app
	sandboxtest.Eventually(t, "the hook to start", func() error {
		f.pando(1, upgrade+" --timeout 1s", "pre-upgrade hook")
		if len(pods.take()) == 0 {
			return context.DeadlineExceeded
		}
		return nil
	})
	f.pando(1, upgrade+" --timeout 1s", "has not finished after 1s")
	pod := f.kubectl("get pods -l job-name=migrate --field-selector status.phase=Running -o name")
	f.kubectl("patch " + pod + ` --subresource status --type merge -p {"status":{"phase":"Succeeded"}}`)
	f.pando(0, upgrade)
	f.wantEqual("the hooks", pods.take(), []string{"announce sees two"})
}

// TestAKilledRunIsFinishedByTheNext lets each run make one more write, and kills it at the next.
func TestAKilledRunIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "hooks")
	pods := f.startKubelet()
	killRepeatedly := func(line string) {
		t.Helper()
		for allowed, kills := int64(1), 0; kills < 200; kills++ {
			ctx, kill := context.WithCancel(t.Context())
			var writes atomic.Int64
			f.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if r.Method != http.MethodGet && !strings.Contains(r.URL.RawQuery, "dryRun") &&
					writes.Add(1) > allowed {
					kill()
					return
				}
				next.ServeHTTP(w, r)
			})
			output, code := f.try(ctx, line)
			kill()
			f.proxy.Intercept(nil)
			switch {
			case code == 0 && kills > 0:
				return
			case code == 0 || writes.Load() <= allowed:
				t.Fatalf("after %d kills, the exit code is %d:\n%s", kills, code, output)
			}
			allowed = int64(1 + kills%3)
		}
		t.Fatal("the runs make no progress")
	}
	killRepeatedly("apply " + app)
	f.wantEqual("the install", pods.take(),
		[]string{"zfirst sees none", "prepare sees none", "migrate sees none", "announce sees one"})
	f.withoutWrites(0, "apply "+app)
	killRepeatedly("apply --set version=two " + app)
	f.wantEqual("the upgrade", pods.take(), []string{"migrate sees one", "announce sees two"})
	f.withoutWrites(0, "apply --set version=two "+app)
	f.wantEqual("the Jobs", f.kubectl("get jobs -o name"), "job.batch/migrate")
	killRepeatedly("delete --applyset app")
	f.wantEqual("the deletion", pods.take(), []string{"drain sees two", "sweep sees none"})
	f.wantEqual("the Secrets that are left", f.kubectl("get secrets -o name"), "")
}

func TestNoHookRunsForARunThatIsRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "hooks")
	f.kubectl("create serviceaccount zfirst")
	f.withoutWrites(1, "apply "+app, "ServiceAccount zfirst exists and is not a hook")
	f.kubectl("delete serviceaccount zfirst")
	f.withoutWrites(1, "apply --set version=1 "+app, "app/templates/config.yaml")
	f.withoutWrites(1, "apply --set migration=1 "+app, "app/templates/hooks.yaml")
}

func TestTakeOverRunsHooksOnlyForAChange(t *testing.T) {
	t.Parallel()
	for flags, want := range map[string][]string{
		"": nil, " --set version=two": {"migrate sees one", "announce sees two"},
	} {
		f := newFixture(t, "hooks")
		pods := f.startKubelet()
		f.helm("install app ./app")
		pods.take()
		f.converge("--take-over " + app + flags)
		f.wantEqual("the hooks", pods.take(), want)
	}
}

func TestHooksOfKustomizeHelmCharts(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "hooks")
	pods := f.startKubelet()
	f.write("kustomization.yaml", `
helmGlobals: {chartHome: .}
helmCharts: [{name: app, releaseName: app}]
images: [{name: example.invalid/hook, newTag: patched}]`)
	f.converge("-k ./ --applyset app --prune")
	f.wantEqual("the hooks", pods.take(),
		[]string{"zfirst sees none", "prepare sees none", "migrate sees none", "announce sees one"})
	f.wantField("job migrate", "..image", "example.invalid/hook:patched")
	f.pando(0, "delete --applyset app")
	f.wantEqual("the hooks", pods.take(), []string{"drain sees one", "sweep sees none"})
}
