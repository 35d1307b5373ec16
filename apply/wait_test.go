package apply_test

import (
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
	"github.com/pando-k8s/pando/manifest"
)

const pod = "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: " +
	"example.invalid/i}]}}"

func TestWaitWatchesUntilReady(t *testing.T) {
	inBothModes(t, func(b *bench) {
		becomeReady := sync.OnceFunc(func() {
			b.proxy.DropConnections()
			b.edit("kubelet", "pod/p/status",
				`{"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}`)
		})
		var last apply.Progress
		b.opts.OnProgress = func(p apply.Progress) {
			if last = p; p.Object.Kind == "Pod" {
				becomeReady()
			}
		}
		result, err := b.applier().Apply(b.t.Context(),
			b.parse(pod, configMap("c", ""), deployment("d", "replicas: 0,", "")))
		b.check(err)
		b.proxy.Reset()
		b.check(b.applier().Wait(b.t.Context(), result))
		b.wantEqual("the last progress", []int{2, 2}, []int{last.Done, last.Total})
		for _, request := range b.proxy.Requests() {
			if request.Method != http.MethodGet || !strings.HasSuffix(request.Path, "s") ||
				strings.Contains(request.Path, "configmaps") {
				b.t.Errorf("%s %s is no list or watch of a kind with a status", request.Method, request.Path)
			}
		}
	})
}

func TestWaitSaysWhatIsNotReadyAndWhy(t *testing.T) {
	b := newBench(t)
	objects := b.parse(deployment("d", "", ""), pod, configMap("c", ""))
	result := b.converge(objects, anything)
	b.edit("kubelet", "pod/p/status",
		`{"status":{"phase":"Running","containerStatuses":[{"name":"c","state":{"waiting":
  {"reason":"CrashLoopBackOff"}}}]}}`)
	b.check(b.applier().Wait(t.Context(), result)) // a plan has nothing to wait for

	result, err := b.applier().Apply(t.Context(), objects)
	b.check(err)
	b.opts.Timeout = time.Second
	sandboxtest.Eventually(t, "the Deployment's pod to be blamed", func() error {
		if err = b.applier().Wait(t.Context(), result); err != nil &&
			!strings.Contains(err.Error(), "has not been given a node") {
			return err
		}
		return nil
	})
	b.wantError(err, "in.yaml:1: Deployment $NS/d: not ready after 1s: ",
		"Pod $NS/p: failed: Containers in CrashLoop state: c")
	b.wantEqual("an error on the ConfigMap", nil, result.Changes[2].Err)
}

func (b *bench) apply(objects []manifest.Object) *apply.Result {
	b.t.Helper()
	result, err := b.applier().Apply(b.t.Context(), objects)
	b.check(err)
	return result
}

// wantWaitToFail repeats a short wait until its error has the given text. No wait may pass.
func (b *bench) wantWaitToFail(result *apply.Result, want string) {
	b.t.Helper()
	opts := b.opts
	opts.Timeout = time.Second
	sandboxtest.Eventually(b.t, "an error with "+want, func() error {
		err := apply.New(b.proxied, opts).Wait(b.t.Context(), result)
		if err == nil {
			b.t.Fatalf("the wait passed, want an error with %q", want)
		}
		if strings.Contains(err.Error(), want) {
			return nil
		}
		return err
	})
}

func (b *bench) wantWaitToPass(result *apply.Result) {
	b.t.Helper()
	b.check(b.applier().Wait(b.t.Context(), result))
}

// actAsNamespaceAdmin makes the applier a user who may do anything in the namespace, and nothing outside it.
func (b *bench) actAsNamespaceAdmin() {
	b.t.Helper()
	b.kubectl("", "create", "rolebinding", "tenant", "--clusterrole", "cluster-admin", "--user", b.ns)
	cfg := rest.CopyConfig(b.server.Config)
	cfg.Impersonate.UserName = b.ns
	b.proxied = b.client(cfg)
	sandboxtest.Eventually(b.t, "the binding to work", func() error {
		_, err := b.proxied.Get(b.t.Context(), b.ref("rolebinding/tenant"))
		return err
	})
}

func TestWaitForAJobThatNeverStarts(t *testing.T) {
	b := newBench(t)
	b.wantWaitToFail(b.apply(b.load("wait/never-starts")), `serviceaccount "missing" not found`)
}

func TestWaitPassesOverWhatWillNotRun(t *testing.T) {
	b := newBench(t)
	b.opts.WaitForJobs = true
	exempt := strings.Replace(pod, "name: p", `name: p, annotations: {pando.dev/wait: "false"}`, 1)
	b.wantWaitToPass(
		b.apply(append(b.load("wait/suspended"), b.parse(deployment("d", "paused: true,", ""), exempt)...)))
}

func job(spec string) string {
	return `{apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {` + spec + ` backoffLimit: 0,
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: example.invalid/i}]}}}}`
}

// endPod gives the one pod of the namespace its last phase, as a kubelet would.
func (b *bench) endPod(phase string) {
	b.t.Helper()
	b.edit("kubelet", strings.TrimSpace(b.kubectl("", "get", "pods", "-o", "name"))+"/status",
		`{"status":{"phase":"`+phase+`"}}`)
}

func TestWaitForJobs(t *testing.T) {
	t.Parallel()
	for phase, wantError := range map[string]string{
		"Succeeded": "", "Failed": "failed: Job has reached the specified backoff limit",
	} {
		t.Run(phase, func(t *testing.T) {
			b := newBench(t)
			result := b.apply(b.parse(job("ttlSecondsAfterFinished: 0,")))
			b.wantWaitToPass(result)
			b.opts.WaitForJobs = true
			b.wantWaitToFail(result, "it has not finished: 1 active")

			end := sync.OnceFunc(func() { b.endPod(phase) })
			b.opts.OnProgress = func(apply.Progress) { end() }
			if err := b.applier().Wait(t.Context(), result); wantError == "" {
				b.check(err)
			} else {
				b.wantError(err, wantError)
			}
			b.kubectl("", "wait", "--for=delete", "job/j", "--timeout=2m")
			b.wantWaitToFail(result, "removed before its result could be seen")
		})
	}
}

func TestWaitForTheFirstStatusOfACustomResource(t *testing.T) {
	b := newBench(t)
	objects := append(b.load("wait/no-status-yet"), b.parse(crd(""), thing("t", ""))...)
	result := b.apply(objects)
	b.wantWaitToFail(result, "Gadget "+b.ns+"/g: not ready after 1s: it has no status yet")
	b.wantEqual("the error of a kind without a status", nil, result.Changes[3].Err)
	b.awaitDiscovery(objects)

	b.actAsNamespaceAdmin()
	sandboxtest.Eventually(t, "the schema to be published", func() error {
		_, err := b.server.TryKubectl(t, "", "explain", "gadgets.status.conditions", "--api-version=example.com/v1")
		return err
	})
	b.wantWaitToFail(result, "it has no status yet")

	b.edit("controller", "gadgets.example.com/g/status",
		`{"status":{"conditions":[{"type":"Ready","status":"True","observedGeneration":1}]}}`)
	b.wantWaitToPass(result)
	changed := b.apply(b.parse("{apiVersion: example.com/v1, kind: Gadget, metadata: {name: g}, spec: {size: 2}}"))
	b.wantWaitToFail(changed, "its condition Ready is about generation 1, not 2")
}

func TestWaitDoesNotTakeADefaultForAStatus(t *testing.T) {
	b := newBench(t)
	const status = `subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, properties: {
  status: {type: object, default: {phase: Pending},
    properties: {phase: {type: string}, observedGeneration: {type: integer}}},`
	definition := strings.Replace(crd(""), "schema: {openAPIV3Schema: {type: object, properties: {", status, 1)
	objects := b.parse(definition, thing("t", ""))
	result := b.apply(objects)
	b.wantWaitToFail(result, "it has no status yet")
	b.awaitDiscovery(objects)
	b.edit("controller", "things.$NS.example.com/t/status", `{"status":{"phase":"Running"}}`)
	b.wantWaitToPass(result)
}

func TestWaitForAClaim(t *testing.T) {
	b := newBench(t)
	claimIn := func(mode string) *apply.Result {
		name := b.ns + "-" + strings.ToLower(mode)
		return b.apply(b.parse(
			"{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: "+
				name+"}, provisioner: example.com/p, volumeBindingMode: "+mode+"}",
			"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: "+name+"}, spec: {storageClassName: "+name+
				", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"))
	}
	late, immediate := claimIn("WaitForFirstConsumer"), claimIn("Immediate")
	b.wantWaitToPass(late)
	b.wantWaitToFail(immediate, "not Bound")

	sandboxtest.Eventually(t, "the volume controller's Event", func() error {
		if b.kubectl("", "get", "events", "--field-selector=reason=WaitForFirstConsumer", "-o", "name") == "" {
			return errors.New("there is none")
		}
		return nil
	})
	b.actAsNamespaceAdmin()
	b.wantWaitToPass(late)
	b.wantWaitToFail(immediate, "not Bound")
}
