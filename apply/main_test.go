package apply_test

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/jsonpath"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/cli/remedy"
	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

// bench is a namespace on a real server. The applier goes through the proxy; everything else goes round it.
type bench struct {
	t       *testing.T
	server  *sandboxtest.Server
	proxy   *apiproxy.Proxy
	direct  *kube.Client
	proxied *kube.Client
	ns      string
	opts    apply.Options
}

func newBench(t *testing.T) *bench {
	t.Helper()
	t.Parallel()
	return newBenchOn(t, sandboxtest.Shared(t))
}

func newBenchOn(t *testing.T, server *sandboxtest.Server) *bench {
	t.Helper()
	b := &bench{t: t, server: server, proxy: apiproxy.Start(t, server.Config), ns: server.Namespace(t)}
	b.direct, b.proxied = b.client(server.Config), b.client(b.proxy.Config)
	b.opts = apply.Options{Namespace: b.ns, Timeout: 2 * time.Minute, Remedy: remedy.Flags}
	return b
}

// inBothModes runs a test once server-side and once client-side.
func inBothModes(t *testing.T, test func(*bench)) {
	t.Helper()
	t.Parallel()
	for name, clientSide := range map[string]bool{"server-side": false, "client-side": true} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			b.opts.ClientSide = clientSide
			test(b)
		})
	}
}

func (b *bench) client(cfg *rest.Config) *kube.Client {
	b.t.Helper()
	client, err := kube.New(cfg, kube.Options{})
	b.check(err)
	return client
}

func (b *bench) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *bench) applier() *apply.Applier { return apply.New(b.proxied, b.opts) }

// parse reads documents, with $NS standing for the bench's namespace.
func (b *bench) parse(documents ...string) []manifest.Object {
	b.t.Helper()
	objects, err := manifest.Parse("in.yaml", []byte(b.expand(strings.Join(documents, "\n---\n"))))
	b.check(err)
	return objects
}

func (b *bench) expand(text string) string { return strings.ReplaceAll(text, "$NS", b.ns) }

// load reads files of testdata.
func (b *bench) load(names ...string) []manifest.Object {
	b.t.Helper()
	var input manifest.Input
	for _, name := range names {
		input.Paths = append(input.Paths, filepath.Join("testdata", name+".yaml"))
	}
	objects, err := manifest.Read(b.t.Context(), input)
	b.check(err)
	return objects
}

// converge holds an apply to the first two promises: the plan writes nothing and is what then
// happens, and a second run does nothing. It returns the plan.
func (b *bench) converge(objects []manifest.Object, want ...string) *apply.Result {
	b.t.Helper()
	ctx := b.t.Context()
	b.proxy.Reset()
	plan, err := b.applier().Plan(ctx, objects)
	b.check(err)
	b.wantNoWrites("the plan")
	b.wantActions(plan, want...)

	done, err := b.applier().Apply(ctx, objects)
	b.check(err)
	b.wantActions(done, want...)
	for i, change := range done.Changes {
		if change.Action == apply.Delete || change.Action == apply.Absent || change.Action == apply.Keep {
			continue
		}
		if planned := plan.Changes[i]; change.Action != apply.Create && !planned.Unverified {
			b.wantEqual("fields of "+change.Object.String(), planned.Fields, change.Fields)
		}
	}

	b.awaitDiscovery(objects)

	b.proxy.Reset()
	again, err := b.applier().Apply(ctx, objects)
	b.check(err)
	b.wantNoWrites("the second run")
	if again.Changed() {
		b.t.Errorf("the second run changed something: %v", actions(again))
	}
	return plan
}

// awaitDiscovery waits for the kinds that objects define, since discovery trails a CRD's own status.
func (b *bench) awaitDiscovery(objects []manifest.Object) {
	b.t.Helper()
	for _, obj := range objects {
		if obj.GetKind() == "CustomResourceDefinition" {
			sandboxtest.Eventually(b.t, obj.GetName(), func() error {
				_, err := b.direct.Resolve(b.t.Context(), obj.GetName())
				return err
			})
		}
	}
}

// fails applies objects, and checks that the plan foresees the failure.
func (b *bench) fails(objects []manifest.Object, wantInError ...string) *apply.Result {
	b.t.Helper()
	_, err := b.applier().Plan(b.t.Context(), objects)
	b.wantError(err, wantInError...)
	result, err := b.applier().Apply(b.t.Context(), objects)
	b.wantError(err, wantInError...)
	return result
}

func (b *bench) wantError(err error, parts ...string) {
	b.t.Helper()
	if err == nil {
		b.t.Fatalf("no error, want one with %q", parts)
	}
	b.wantText(err.Error(), parts...)
}

func (b *bench) wantText(text string, parts ...string) {
	b.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, b.expand(part)) {
			b.t.Errorf("%q is missing from:\n%s", b.expand(part), text)
		}
	}
}

func (b *bench) wantEqual(what string, want, got any) {
	b.t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		b.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// actions lists what is not unchanged, as "create ConfigMap name".
func actions(result *apply.Result) (lines []string) {
	for _, change := range result.Changes {
		// How long a deleted object lingers is up to the server's controllers.
		if lingers := change.Action == apply.Absent &&
			strings.HasPrefix(change.Note, "it is "); change.Action != apply.Unchanged && !lingers {
			lines = append(lines,
				strings.TrimSpace(fmt.Sprintf("%s %s %s", change.Action, change.Object.Kind, change.Object.Name)))
		}
	}
	return lines
}

func (b *bench) wantActions(result *apply.Result, want ...string) {
	b.t.Helper()
	if len(want) == 1 && want[0] == anything {
		return
	}
	expanded := make([]string, len(want))
	for i := range want {
		expanded[i] = b.expand(want[i])
	}
	b.wantEqual("actions", expanded, actions(result))
}

// anything, as the wanted actions, is for steps that only set the scene.
const anything = "*"

func (b *bench) wantFields(change apply.Change, want ...string) {
	b.t.Helper()
	var got []string
	for _, field := range change.Fields {
		got = append(got, fmt.Sprintf("%s: %v -> %v", field.Path, field.Old, field.New))
	}
	b.wantEqual("fields of "+change.Object.String(), want, got)
}

func (b *bench) writes() (found []string) {
	for _, request := range b.proxy.Requests() {
		if request.Method != http.MethodGet && !request.Query.Has("dryRun") {
			found = append(found, request.Method+" "+request.Path)
		}
	}
	return found
}

func (b *bench) wantNoWrites(who string) {
	b.t.Helper()
	if writes := b.writes(); len(writes) > 0 {
		b.t.Errorf("%s wrote: %v", who, writes)
	}
}

// ref resolves "TYPE/NAME", "TYPE/NAME@NAMESPACE" or "TYPE/NAME/SUBRESOURCE".
func (b *bench) ref(name string) kube.Ref {
	b.t.Helper()
	name, ns, found := strings.Cut(b.expand(name), "@")
	if !found {
		ns = b.ns
	}
	parts := strings.Split(name, "/")
	resource, err := b.direct.Resolve(context.Background(), strings.Join(append(parts[:1:1], parts[2:]...), "/"))
	b.check(err)
	return kube.Ref{Resource: resource, Namespace: ns, Name: parts[1]}
}

// get returns nil for an object that is gone or going.
func (b *bench) get(name string) *unstructured.Unstructured {
	b.t.Helper()
	obj, err := b.direct.Get(context.Background(), b.ref(name))
	if apierrors.IsNotFound(err) || (err == nil && obj.GetDeletionTimestamp() != nil) {
		return nil
	}
	b.check(err)
	return obj
}

func (b *bench) wantExists(exists bool, names ...string) {
	b.t.Helper()
	for _, name := range names {
		if got := b.get(name) != nil; got != exists {
			b.t.Errorf("%s exists: %v, want %v", name, got, exists)
		}
	}
}

func (b *bench) wantValue(name, path, want string) {
	b.t.Helper()
	obj := b.get(name)
	if obj == nil {
		b.t.Fatalf("%s does not exist", name)
	}
	query := jsonpath.New(name).AllowMissingKeys(true)
	b.check(query.Parse("{" + path + "}"))
	var got strings.Builder
	b.check(query.Execute(&got, obj.Object))
	b.wantEqual(name+" "+path, b.expand(want), got.String())
}

// edit patches an object under a manager's name: by JSON patch if the patch is a list, else by merge patch.
func (b *bench) edit(manager, name, patch string) {
	b.t.Helper()
	patchType := types.MergePatchType
	if strings.HasPrefix(patch, "[") {
		patchType = types.JSONPatchType
	}
	_, err := b.direct.Patch(context.Background(), b.ref(name), patchType, []byte(b.expand(patch)),
		kube.WriteOptions{FieldManager: manager})
	b.check(err)
}

// plant creates objects as someone else.
func (b *bench) plant(documents ...string) {
	b.t.Helper()
	for _, obj := range b.parse(documents...) {
		ref := b.ref(obj.GetKind() + "/" + obj.GetName())
		if obj.GetNamespace() != "" {
			ref.Namespace = obj.GetNamespace()
		}
		_, err := b.direct.Create(b.t.Context(), ref, obj.Unstructured, kube.WriteOptions{FieldManager: "someone"})
		b.check(err)
	}
}

func (b *bench) remove(name string) {
	b.t.Helper()
	b.check(b.direct.Delete(context.Background(), b.ref(name), kube.DeleteOptions{}))
}

func (b *bench) kubectl(stdin string, args ...string) string {
	b.t.Helper()
	out, err := b.server.TryKubectl(b.t, b.expand(stdin), append([]string{"-n", b.ns}, args...)...)
	if err != nil {
		b.t.Fatalf("kubectl %v: %v\n%s", args, err, out)
	}
	return out
}

func configMap(name, data string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {%s}}", name, data)
}

func namespace(name string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", name)
}

// deployment takes more fields for the spec and for the container, each ending in a comma.
func deployment(name, spec, container string) string {
	return fmt.Sprintf(
		`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s},
  spec: {%[2]s selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{%[3]s name: c, image: "example.invalid/i:1"}]}}}}`,
		name, spec, container)
}

// crd defines Thing, in a group of the bench's own, with the given properties in its spec.
func crd(properties string) string {
	return fmt.Sprintf(
		`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.$NS.example.com},
  spec: {group: $NS.example.com, scope: Namespaced, names: {kind: Thing, plural: things}, versions: [{name: v1,
  served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%s}}}}}}]}}`, properties)
}

func thing(name, spec string) string {
	return fmt.Sprintf("{apiVersion: $NS.example.com/v1, kind: Thing, metadata: {name: %s}, spec: {%s}}", name, spec)
}

// in puts a document of the helpers above into a namespace.
func in(ns, document string) string {
	return strings.Replace(document, "metadata: {", "metadata: {namespace: "+ns+", ", 1)
}

func isWrite(r *http.Request) bool { return r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") }
