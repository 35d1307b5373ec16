package cli_test

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/internal/cli"
	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

// objectsRig runs the single-object commands in a namespace of their own, through a proxy.
type objectsRig struct {
	*testing.T
	server    *sandboxtest.Server
	proxy     *apiproxy.Proxy
	ns, cache string
}

func newObjectsRig(t *testing.T) *objectsRig {
	t.Helper()
	t.Parallel()
	server := sandboxtest.Shared(t)
	return &objectsRig{
		T: t, server: server, proxy: apiproxy.Start(t, server.Config), ns: server.Namespace(t), cache: t.TempDir(),
	}
}

func (r *objectsRig) run(
	ctx context.Context, stdin string, stdout io.Writer, args ...string,
) (stderr string, code int) {
	var errOut bytes.Buffer
	argv := append([]string{"pando", "--kubeconfig", r.proxy.Kubeconfig, "--cache-dir", r.cache, "-n", r.ns}, args...)
	code = cli.Run(ctx, argv, cli.Streams{In: strings.NewReader(stdin), Out: stdout, ErrOut: &errOut})
	return errOut.String(), code
}

// pando runs a command line, split at spaces, and returns what it printed.
func (r *objectsRig) pando(line, stdin string) string {
	r.Helper()
	var out bytes.Buffer
	if stderr, code := r.run(r.Context(), stdin, &out, strings.Fields(line)...); code != 0 {
		r.Fatalf("pando %s: exit %d: %s", line, code, stderr)
	}
	return out.String()
}

func (r *objectsRig) prints(line, stdin, want string) {
	r.Helper()
	if got := strings.TrimSpace(r.pando(line, stdin)); got != want {
		r.Fatalf("pando %s printed %q, want %q", line, got, want)
	}
}

// refuses checks that a command fails, saying want, and returns all that it printed.
func (r *objectsRig) refuses(line, stdin, want string) string {
	r.Helper()
	var out bytes.Buffer
	stderr, code := r.run(r.Context(), stdin, &out, strings.Fields(line)...)
	if code != 1 || !strings.Contains(stderr, want) {
		r.Errorf("pando %s: exit %d, %q; want exit 1 and %q", line, code, stderr, want)
	}
	return out.String() + stderr
}

func (r *objectsRig) kubectl(line string) string {
	r.Helper()
	return r.server.Kubectl(r, append([]string{"-n", r.ns}, strings.Fields(line)...)...)
}

// installWidgets makes a custom resource with two versions, and returns its name.
func (r *objectsRig) installWidgets() string {
	r.Helper()
	name := "widgets." + r.ns + ".example.com"
	const version = `served: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}},
    additionalPrinterColumns: [{name: Size, type: integer, jsonPath: .spec.replicas}, {name: Note, type: string, jsonPath: .spec.note}],
    subresources: {status: {}, scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}}`
	r.pando("create crd "+name+" -f -", fmt.Sprintf(`
spec:
  group: %s.example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - {name: v1, storage: true, %s}
  - {name: v1beta1, storage: false, %[2]s}`, r.ns, version))
	sandboxtest.Eventually(r, "the CRD is served", func() error {
		if stderr, code := r.run(r.Context(), "", io.Discard, "get", name); code != 0 {
			return fmt.Errorf("%s", stderr)
		}
		return nil
	})
	return name
}

const (
	objectsPod        = "spec: {containers: [{name: c, image: example.invalid/i}]}"
	objectsDeployment = "spec: {replicas: 0, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, " +
		objectsPod + "}}"
)

func TestCreateReplacePatch(t *testing.T) {
	r := newObjectsRig(t)
	const value = "get cm c -o jsonpath={.data.k}"
	r.prints("create cm -f - --dry-run", "\ufeffmetadata: {name: c}\r\n", "configmap/c created (server dry run)")
	r.refuses("get cm c", "", "not found")
	r.prints("create cm c -f -", "data: {k: created}", "configmap/c created")
	r.refuses("create cm c -f -", "data: {}", "already exists")
	r.prints("replace cm c -f -", "data: {k: replaced}", "configmap/c replaced")
	r.prints(value, "", "replaced")
	r.refuses("replace cm c -f -", "metadata: {resourceVersion: '1'}", "has been modified")

	r.refuses("patch cm c --type apply --patch-file -", "data: {k: apply}", "--force-conflicts")
	for flags, patch := range map[string]string{
		"merge": "data: {k: merge}", "strategic": `{"data":{"k":"strategic"}}`,
		"apply --force-conflicts": "data: {k: apply}",
		"json":                    "[{op: replace, path: /data/k, value: json}]",
	} {
		want, before := strings.Fields(flags)[0], r.pando(value, "")
		r.prints("patch cm/c --dry-run=server -o jsonpath={.data.k} --patch-file - --type "+flags, patch, want)
		r.prints(value, "", before)
		r.prints("patch cm c --patch-file - --type "+flags, patch, "configmap/c patched")
		r.prints(value, "", want)
	}
	if name := r.pando("create cm -f - -o name",
		"metadata: {generateName: g-}"); !strings.HasPrefix(name, "configmap/g-") {
		t.Fatalf("a generated name printed as %q", name)
	}
}

func TestSubresourceCommands(t *testing.T) {
	r := newObjectsRig(t)
	r.pando("create deploy web -f -", objectsDeployment)
	r.prints("replace deploy/scale -f -", "{metadata: {name: web}, spec: {replicas: 1}}",
		"deployment.apps/web scale replaced")
	r.pando(`patch deploy web --subresource scale -p {"spec":{"replicas":2}}`, "")
	r.prints("get deploy web --subresource scale -o jsonpath={.kind}{.spec.replicas}", "", "Scale2")
	r.refuses("replace deploy web --subresource scale -f -", "kind: Deployment",
		"takes a body of kind Scale (autoscaling/v1)")

	r.pando("create pod p -f -", objectsPod)
	r.prints("get pod p --subresource log", "", "")
	r.prints("create pod p --subresource binding -f - --dry-run", "target: {name: n1}",
		"pod/p binding created (server dry run)")
	r.refuses("get pod p --subresource eviction", "", "it supports create")
	r.prints("create pod --subresource eviction -f -", "{apiVersion: policy/v1, kind: Eviction, metadata: {name: p}}",
		"pod/p eviction created")
	r.prints("get pod p --ignore-not-found", "", "")

	if answer := r.pando("create sa default --subresource token", ""); !strings.Contains(answer, "  token: ey") {
		t.Fatalf("the answer holds no token:\n%s", answer)
	}
}

func TestCustomResourceCommands(t *testing.T) {
	r := newObjectsRig(t)
	widgets := r.installWidgets()
	beta := r.ns + ".example.com/v1beta1"
	r.prints("create "+widgets+" w -f - -o jsonpath={.apiVersion}", "{apiVersion: "+beta+", spec: {replicas: 1}}", beta)
	r.pando("replace "+widgets+" w -f -", `spec: {replicas: 1000000, note: "a\e[2Jb\nc"}`)
	r.pando("replace "+widgets+" w --subresource status -f -", "status: {phase: Ready}")
	r.prints("get "+widgets+" w", "", "NAME   SIZE      NOTE\nw      1000000   a\\x1b[2Jb...")
	r.pando("patch "+widgets+" w --patch-file -", "spec: {note: merged}")
	r.pando("patch "+widgets+" w --subresource scale --type apply --force-conflicts --patch-file -",
		"spec: {replicas: 3}")
	r.prints("get "+widgets+" w -o jsonpath={.status.phase}{.spec.note}{.spec.replicas}", "", "Readymerged3")
	r.refuses("patch "+widgets+" w --type strategic -p {}", "", "use --type merge")

	r.prints("create "+widgets+" listlike -f -", "items: [a]", "widget."+r.ns+".example.com/listlike created")
	r.prints("get "+widgets+" listlike -o jsonpath={.items[0]}", "", "a")
	if table := r.pando("get "+widgets+" listlike", ""); !strings.Contains(table, "\nlistlike") {
		t.Fatalf("printed %q", table)
	}
}

func TestBadObjectCommandLinesWriteNothing(t *testing.T) {
	r := newObjectsRig(t)
	for _, c := range []struct{ line, stdin, want string }{
		{"get", "", "name a type"},
		{"get cm a b", "", "at most one name"},
		{"get confgimaps", "", "did you mean configmaps?"},
		{"get cm ../secrets", "", "invalid name"},
		{"get cm c -l a=b", "", "not both"},
		{"get cm c -A", "", "one namespace"},
		{"get deploy --subresource scale", "", "give its name"},
		{"get deploy d --subresource scale -w", "", "cannot be watched"},
		{"create cm c -f - -o xml", "{}", "unknown output format"},
		{"create cm c -f - -o jsonpath={", "{}", "jsonpath"},
		{"create cm c -f - --dry-run=client", "{}", "none or server"},
		{"create cm c", "", "with -f"},
		{"create cm c -f absent.yaml", "", "absent.yaml"},
		{"create cm c -f -", "# nothing", "empty"},
		{"create cm c -f -", "[a]", "must be a map"},
		{"create cm c -f -", "a: 1\n---\nb: 2", "stdin:"},
		{"create cm c -f -", "metadata: {namespace: other}", `in namespace "other"`},
		{"replace cm -f -", "data: {}", "a name is required"},
		{"patch cm -p {}", "", "name the object"},
		{"patch cm c", "", "either -p or --patch-file"},
		{"patch cm c --type other -p {}", "", "merge or json"},
		{"patch cm c --type json -p {}", "", "a list of operations"},
		{"patch cm c -p []", "", "--type json"},
	} {
		r.refuses(c.line, c.stdin, c.want)
	}
	for _, request := range r.proxy.Requests() {
		if request.Method != http.MethodGet {
			t.Errorf("sent %v", request)
		}
	}
	r.refuses("create cm c -f -", "dta: {}", `unknown field "dta"`)
}

func TestObjectErrorsHoldNoSecretValue(t *testing.T) {
	r := newObjectsRig(t)
	r.pando("create secret s -f -", "stringData: {old: stored-hunter1}")
	// A policy that quotes what it refuses, as some webhooks do.
	r.pando("create validatingadmissionpolicy "+r.ns+" -f -", `
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: ["*"], resources: [secrets]}]}
  validations:
  - expression: "!has(object.data) || !('weak' in object.data)"
    messageExpression: "'too weak: ' + string(object.data.weak) + ' beside ' + string(object.data.old)"`)
	r.pando("create validatingadmissionpolicybinding "+r.ns+" -f -", fmt.Sprintf(
		"spec: {policyName: %s, validationActions: [Deny], matchResources: {namespaceSelector: {matchLabels: "+
			"{kubernetes.io/metadata.name: %[1]s}}}}", r.ns))
	sandboxtest.Eventually(t, "the policy bites", func() error {
		if _, code := r.run(t.Context(), "", io.Discard, "patch", "secret", "s",
			"--dry-run", "-p", "stringData: {weak: x}"); code == 0 {
			return fmt.Errorf("the patch passed")
		}
		return nil
	})

	for _, c := range []struct{ line, stdin, want string }{
		{"patch secret s --patch-file -", "stringData: {weak: hunter2}", "too weak: (hidden) beside (hidden)"},
		{"patch secret s --patch-file -", "data: {weak: aHVudGVyMg==}", "too weak: (hidden) beside (hidden)"},
		{"patch secret s --type merge --patch-file -", "data: {k: hunter2!}", "illegal base64"},
		{"patch secret s --type merge --patch-file -", "stringdata: {k: hunter2}", "unknown field"},
		{"patch secret s --patch-file -", "stringData: {k: 918273645}", "cannot"},
		{"patch secret s --patch-file -", "immutable: perhaps", "secret/s"},
		{"patch secret s --type json --patch-file -",
			`[{op: add, path: /data/k, value: "hunter2\n\"é"}]`, "illegal base64"},
		{"patch secret s --type apply --patch-file -", "stringData: {k: 918273645}", "expected string"},
		{"patch secret s --type apply --patch-file -", "stringData: [hunter2]", "expected map"},
		{"patch secret s --patch-file -", "stringData: {k: *hunter2}", "stdin"},
		{"patch secret s --patch-file -", "stringData: {k: !!int hunter2}", "stdin"},
		{"create secret n -f -", "stringData: {weak: hunter2, old: hunter3}", "too weak"},
		{"replace secret s -f -", "stringData: {weak: hunter2, old: hunter3}", "too weak"},
	} {
		said := r.refuses(c.line, c.stdin, c.want)
		for _, leak := range []string{"hunter", "aHVudGVy", "c3RvcmVk", "918273645", "18273645e"} {
			if strings.Contains(said, leak) {
				t.Errorf("pando %s with %s said: %s", c.line, c.stdin, said)
			}
		}
	}
}

func TestDocumentedSubresourceCommands(t *testing.T) {
	r := newObjectsRig(t)
	r.pando("create pod p -f -",
		"spec: {containers: [{name: app, image: example.invalid/i, resources: {requests: {cpu: 100m}}}]}")
	r.pando("patch pod p --subresource ephemeralcontainers --patch-file -",
		"spec: {ephemeralContainers: [{name: debug, image: busybox}]}")
	r.pando("patch pod p --subresource resize --patch-file -",
		"spec: {containers: [{name: app, resources: {requests: {cpu: 200m}}}]}")
	r.prints("get pod p -o jsonpath={.spec.ephemeralContainers[0].name}{.spec.containers[0].resources.requests.cpu}",
		"", "debug200m")

	_, key, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	der, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, key)
	if err != nil {
		t.Fatal(err)
	}
	request := base64.StdEncoding.EncodeToString(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der}))
	r.pando("create csr "+r.ns+" -f -",
		"spec: {signerName: example.com/s, usages: [client auth], request: "+request+"}")
	r.pando("patch csr "+r.ns+" --subresource approval --patch-file -",
		`status: {conditions: [{type: Approved, status: "True"}]}`)
	r.prints("get csr "+r.ns+" -o jsonpath={.status.conditions[0].type}", "", "Approved")

	r.prints("get ns "+r.ns+" -o jsonpath={.spec.finalizers[*]}", "", "kubernetes")
	r.pando("replace namespace "+r.ns+" --subresource finalize -f -", "spec: {finalizers: []}")
	r.prints("get ns "+r.ns+" -o jsonpath={.spec.finalizers[*]}", "", "")
}
