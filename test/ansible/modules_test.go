package ansible

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/pando-k8s/pando/internal/ansible/module"
	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/internal/testing/porttest"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

// tasks runs modules without Ansible, in one namespace and through a proxy.
type tasks struct {
	t         *testing.T
	server    *sandboxtest.Server
	proxy     *apiproxy.Proxy
	namespace string
	cache     string
	checkMode bool
}

func newTasks(t *testing.T) *tasks {
	server := sandboxtest.Shared(t)
	return &tasks{
		t: t, server: server, proxy: apiproxy.Start(t, server.Config),
		namespace: server.Namespace(t), cache: t.TempDir(),
	}
}

// try takes the parameters as YAML.
func (s *tasks) try(name, format string, values ...any) object {
	s.t.Helper()
	args := object{"kubeconfig": s.proxy.Kubeconfig, "namespace": s.namespace}
	must(s.t, yaml.Unmarshal(fmt.Appendf(nil, format, values...), &args))
	request, err := json.Marshal(object{"protocol": 1, "module": name, "args": args, "checkMode": s.checkMode})
	must(s.t, err)
	var out strings.Builder
	must(s.t, module.Serve(s.t.Context(), strings.NewReader(string(request)), &out, s.cache))
	var response struct{ Result object }
	must(s.t, json.Unmarshal([]byte(out.String()), &response))
	return response.Result
}

func (s *tasks) run(changed bool, name, format string, values ...any) object {
	s.t.Helper()
	result := s.try(name, format, values...)
	if result["failed"] != nil || result["changed"] != changed {
		s.t.Fatalf("%s %.200s: want changed=%t, got %.2000v", name, format, changed, fmt.Sprint(result))
	}
	return result
}

func (s *tasks) get(args ...string) string {
	s.t.Helper()
	return s.server.Kubectl(s.t, append([]string{"-n", s.namespace, "get"}, args...)...)
}

func deployment(name string, replicas int, ports string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {replicas: %d,
    selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}},
    spec: {containers: [{name: c, image: i, ports: [%s]}]}}}}`, name, replicas, ports)
}

func TestBadInputFailsByName(t *testing.T) {
	s := newTasks(t)
	closed := porttest.Reserve(t).String()
	for _, test := range []struct{ module, args, want string }{
		{"k8s", `{kind: Pod, hidden_fields: [a], delete_all: true}`, "module: delete_all, hidden_fields"},
		{"k8s", `{kind: Pod, wait_timout: 3}`, "wait_timout (did you mean wait_timeout?)"},
		{"k8s", `{kind: Pod, delete_options: {cascade: true}}`,
			"delete_options: Unsupported parameters for it: cascade"},
		{"k8s", `{kind: Pod, state: latest}`, "state: must be one of present, absent, patched"},
		{"k8s", `{kind: Pod, wait: hunter2}`, "wait: must be true or false"},
		{"k8s", `{kind: Pod, validate: {version: "1.30"}}`, "version of validate is not supported"},
		{"k8s", `{kind: Pod, proxy_headers: {basic_auth: "a:hunter2"}}`,
			"basic_auth of proxy_headers is not supported"},
		{"k8s", `{kind: Pod, proxy_headers: {user_agent: a}}`, "user_agent of proxy_headers is not supported"},
		{"k8s", `{kind: Pod, apply: true, server_side_apply: {}}`, "field_manager"},
		{"k8s", `{kind: Pod, label_selectors: ["a in b"]}`, "label_selectors"},
		{"k8s", `{name: a}`, "kind is required"},
		{"k8s", `{src: "ftp://127.0.0.1/a"}`, "src must be a path, or an HTTP or HTTPS URL"},
		{"k8s", `{src: /no/file}`, "/no/file: no such file"},
		{"k8s", `{definition: "a: b\n c: d"}`, "resource_definition: line 2"},
		{"k8s", `{definition: "password: *hunter2"}`, "Failed to load resource definition"},
		{"k8s", `{definition: [{kind: Pod}, 3]}`, "definition 2 is no dict"},
		{"k8s", `{definition: {kind: Pod, metadata: {name: 3}}}`, "name of definition 1 must be a string"},
		{"k8s", `{kind: Secret, name: a, definition: {data: {k: hunter2!}}}`, "Failed to create object: Secret"},
		{"k8s", `{kind: cm, name: a, definition: {date: {}}, validate: {fail_on_error: true}}`, `unknown field "date"`},
		{"k8s_info", `{}`, "missing required arguments: kind"},
		{"k8s_info", `{kind: Pod, template: a}`, "module: template"},
		{"k8s_info", `{kind: Pod, kubeconfig: /no/file}`, "no kubeconfig with a cluster at /no/file"},
		{"k8s_info", `{kind: Pod, kubeconfig: "token: hunter2\n"}`, "must be a path or a dict"},
		{"k8s_info", `{kind: Pod, kubeconfig: {users: hunter2}}`, "no valid kubeconfig"},
		{"k8s_info", `{kind: Pod, context: other}`, "other"},
		{"k8s_info", `{kind: Pod, client_key: "-----BEGIN hunter2"}`, "must be paths"},
		{"k8s_info", `{kind: Pod, host: "` + closed + `", api_key: hunter2}`, "refused the connection"},
		{"k8s_info", `{kind: Pod, host: "` + s.server.Config.Host + `", api_key: hunter2}`, "certificate"},
		{"k8s_info",
			`{kind: Pod, host: "` + s.server.Config.Host + `", api_key: hunter2, verify_ssl: no}`, "Unauthorized"},
		{"k8s_scale", `{kind: Deployment, name: a}`, "missing required arguments: replicas"},
		{"k8s_scale", `{kind: ServiceAccount, name: default, replicas: 1}`, "has no spec.replicas"},
		{"k8s_json_patch", `{kind: Pod}`, "missing required arguments: name, patch"},
		{"k8s_json_patch", `{kind: Pod, name: a, patch: [add]}`, "item 1 must be a dict"},
		{"k8s_exec", `{}`, `no module "k8s_exec"`},
	} {
		result := s.try(test.module, "%s", test.args)
		if text := fmt.Sprint(result); result["failed"] != true || !strings.Contains(text, test.want) ||
			strings.Contains(text, "hunter2") {
			t.Errorf("%s %s:\ngot  %s\nwant a failure with %q", test.module, test.args, text, test.want)
		}
	}
}

func TestALargeTaskListsAndThenWritesNothing(t *testing.T) {
	for _, apply := range []bool{false, true} {
		s := newTasks(t)
		var definitions []string
		for i := range 8 {
			definitions = append(definitions, deployment(fmt.Sprint("d", i), 0, "{containerPort: 80}"),
				fmt.Sprintf("{kind: ConfigMap, metadata: {name: c%d}, data: {a: b}}", i),
				fmt.Sprintf("{kind: Secret, metadata: {name: s%d}, stringData: {a: b}}", i))
		}
		args := fmt.Sprintf("apply: %t\ndefinition: [%s]", apply, strings.Join(definitions, ", "))
		s.run(true, "k8s", "%s", args)
		s.proxy.Reset()
		s.run(false, "k8s", "%s", args)
		if requests := s.proxy.Requests(); len(requests) != 3 {
			t.Errorf("apply=%t: want one list for each kind, got %v", apply, requests)
		}

		// Someone who may not list still gets the same answer.
		s.proxy.Intercept(apiproxy.When(func(r *http.Request) bool { return r.URL.Query().Has("limit") },
			apiproxy.Refuse(http.StatusForbidden, "no lists")))
		s.run(false, "k8s", "%s", args)
	}
}

func TestALargeTaskStopsAtAFailure(t *testing.T) {
	s := newTasks(t)
	text := "{kind: ConfigMap, metadata: {name: twice}, data: {a: first}}\n---\n"
	for i := range 20 {
		text += fmt.Sprintf("{kind: ConfigMap, metadata: {name: c%d}}\n---\n", i)
	}
	text += "{kind: ConfigMap, metadata: {name: twice}, data: {a: second}}\n---\n" +
		"{kind: ConfigMap, metadata: {name: Bad}}\n---\n{kind: LimitRange, metadata: {name: after}}"
	if result := s.try("k8s", "definition: %q", text); !strings.Contains(fmt.Sprint(result["msg"]),
		`"Bad" is invalid`) {
		t.Errorf("got %v", result)
	}
	if got := s.get("configmap/twice", "configmap/c19", "limitrange/after", "--ignore-not-found", "-o",
		"jsonpath={range .items[*]}{.metadata.name}={.data.a} {end}"); got != "twice=second c19= " {
		t.Errorf("got %q", got)
	}
}

// TestWhereKubernetesCoreSurprises covers the list under "Behaviour" in docs/ansible.md.
func TestWhereKubernetesCoreSurprises(t *testing.T) {
	s := newTasks(t)
	s.run(true, "k8s", `{kind: ConfigMap, name: kept, definition: {metadata: {labels: {a: b}}}}`)
	s.run(false, "k8s", `{kind: ConfigMap, name: kept, state: absent, label_selectors: [a=c]}`)
	s.run(false, "k8s", `{kind: ConfigMap, state: absent, wait: true}`)
	s.checkMode = true
	s.run(true, "k8s", `{kind: ConfigMap, name: kept, state: absent, delete_options: {gracePeriodSeconds: 0}}`)
	s.checkMode = false
	s.get("configmap", "kept")
	s.run(false, "k8s", `{kind: ConfigMap, name: missing, state: patched, apply: true}`)

	dns := "definition: " + deployment("dns", 0, "{containerPort: 53}, {containerPort: 53, protocol: UDP}")
	s.run(true, "k8s", "apply: true\nwait: true\n%s", dns)
	s.run(false, "k8s", "apply: true\n%s", dns)
	s.run(true, "k8s",
		`{wait: true, wait_timeout: 60, definition: {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: d},
    spec: {selector: {matchLabels: {a: d}}, template: {metadata: {labels: {a: d}},
    spec: {containers: [{name: c, image: i}]}}}}}`)

	// The first read misses an object that another host of the play has just created.
	s.proxy.Intercept(apiproxy.First(1, apiproxy.Refuse(http.StatusNotFound, `configmaps "kept" not found`)))
	if result := s.run(true, "k8s",
		`{kind: ConfigMap, name: kept, definition: {data: {a: b}}}`); result["method"] != "update" {
		t.Errorf("got %v", result)
	}
	s.proxy.Intercept(nil)

	result := s.run(true, "k8s", `definition:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: allowlists.example.com}
  spec: {group: example.com, scope: Namespaced, names: {kind: AllowList, plural: allowlists}, versions: [{name: v1,
    served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}
- {apiVersion: example.com/v1, kind: AllowList, metadata: {name: a},
  status: {conditions: [{type: Up, status: Unknown}]}}`)
	if results, _, _ := unstructured.NestedSlice(result, "result", "results"); len(results) != 2 {
		t.Errorf("got %v", result)
	}
	s.run(false, "k8s_info",
		`{kind: AllowList, wait: true, wait_timeout: 0, wait_condition: {type: Up, status: Unknown}}`)
}

func TestSrcFromAURLAndAPath(t *testing.T) {
	s := newTasks(t)
	site := httptest.NewServer(http.FileServer(http.Dir("testdata/files")))
	defer site.Close()
	s.run(true, "k8s", "src: %s/pair.yaml", site.URL)
	t.Setenv("FILES", "testdata/files")
	s.run(false, "k8s", "src: $FILES/pair.yaml")
}

func TestConnectionFromVariablesAndThroughAProxy(t *testing.T) {
	s := newTasks(t)
	logins := make(chan string, 100)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		logins <- r.Header.Get("Proxy-Authorization")
		upstream, err := net.Dial("tcp", strings.TrimPrefix(s.server.Config.Host, "https://"))
		if err != nil {
			return
		}
		defer upstream.Close()
		client, _, _ := http.NewResponseController(w).Hijack()
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, upstream) }()
		_, _ = io.Copy(upstream, client)
	}))
	defer proxy.Close()
	ca := filepath.Join(t.TempDir(), "ca.crt")
	must(t, os.WriteFile(ca, s.server.Config.CAData, 0o600))
	for name, value := range map[string]string{
		"HOST": s.server.Config.Host, "API_KEY": tokenFor(t, s.server, s.namespace), "SSL_CA_CERT": ca,
		"PROXY": proxy.URL, "PROXY_HEADERS_PROXY_BASIC_AUTH": "me:pw",
	} {
		t.Setenv("K8S_AUTH_"+name, value)
	}
	result := s.run(true, "k8s", `{api: authentication.k8s.io/v1, kind: SelfSubjectReview}`)
	if user, _, _ := unstructured.NestedString(result, "result", "status", "userInfo", "username"); user !=
		"system:serviceaccount:"+s.namespace+":default" {
		t.Errorf("the user is %q", user)
	}
	if len(logins) == 0 || <-logins != "Basic bWU6cHc=" {
		t.Error("the proxy has seen no login")
	}
	if result := s.try("k8s_info", `{kind: Pod, api_key: a-parameter-wins}`); result["reason"] != "Unauthorized" {
		t.Errorf("got %v", result)
	}
}
