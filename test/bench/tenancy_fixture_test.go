//go:build bench

package bench

import (
	"encoding/base64"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/operator/names"
	"github.com/pando-k8s/pando/internal/sandbox"
	"github.com/pando-k8s/pando/internal/testing/porttest"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

// withoutControllers is a server that only the benchmark loads, and whose etcd syncs to disk.
func withoutControllers(o *sandbox.Options) { o.ControllerManager, o.Disposable = "", false }

func post(path, format string, args ...any) preparedRequest {
	return preparedRequest{path: path, body: fmt.Appendf(nil, format, args...), create: true}
}

func namespaceRequest(name, labels string) preparedRequest {
	return post("/api/v1/namespaces", `{"metadata":{"name":%q,"labels":{%s}}}`, name, labels)
}

func subNamespaceRequest(parent, name string) preparedRequest {
	return post("/apis/accurate.cybozu.com/v2/namespaces/"+parent+"/subnamespaces",
		`{"apiVersion":"accurate.cybozu.com/v2","kind":"SubNamespace","metadata":{"name":%q}}`, name)
}

// sourceRequests returns five each of four kinds, in update mode.
func sourceRequests(namespace string) (requests []preparedRequest) {
	const rbac = "/apis/rbac.authorization.k8s.io/v1"
	for i := range 5 {
		for _, kind := range []struct{ prefix, plural, content string }{
			{"/api/v1", "configmaps", `"data":{"key":"value"}`},
			{"/api/v1", "secrets", `"data":{"key":"dmFsdWU="}`},
			{rbac, "roles", `"rules":[{"apiGroups":[""],"resources":["pods"],"verbs":["get"]}]`},
			{rbac, "rolebindings",
				`"roleRef":{"kind":"Role","name":"source-0"},"subjects":[{"kind":"User","name":"ann"}]`},
		} {
			requests = append(requests, post(kind.prefix+"/namespaces/"+namespace+"/"+kind.plural,
				`{"metadata":{"name":"source-%d","annotations":{%q:"update"}},%s}`,
				i, v2.AnnotationPropagate, kind.content))
		}
	}
	return requests
}

// tenancyFixture is a server with two roots, and the operator running under its installed RBAC.
type tenancyFixture struct {
	t                           *testing.T
	server                      *sandboxtest.Server
	operator                    *exec.Cmd
	kubeconfig, webhooks, probe string
}

func newTenancyFixture(t *testing.T) *tenancyFixture {
	s := &tenancyFixture{
		t: t, server: sandboxtest.StartWith(t, withoutControllers), kubeconfig: t.TempDir() + "/kubeconfig",
	}
	measure(t, command(t, s.server.Kubeconfig, pandoPath(t), "install"), 0)
	config, err := clientcmd.LoadFromFile(s.server.Kubeconfig)
	must(s.t, err)
	for name := range config.AuthInfos {
		token := s.server.Kubectl(t, "create", "token", names.Operator, "-n", names.Namespace)
		config.AuthInfos[name] = &clientcmdapi.AuthInfo{Token: strings.TrimSpace(token)}
	}
	must(s.t, clientcmd.WriteToFile(*config, s.kubeconfig))
	s.webhooks, s.probe = porttest.Reserve(t).String(), porttest.Reserve(t).String()
	s.start()
	t.Cleanup(func() { _ = s.operator.Wait() }) // the test's context has killed it
	for _, root := range []string{"busy", "other"} {
		sendPrepared(t, s.server.Config, []preparedRequest{namespaceRequest(root, `"accurate.cybozu.com/type":"root"`)})
		sendPrepared(t, s.server.Config, sourceRequests(root))
	}
	s.ask("other", "other-warm")
	return s
}

func (s *tenancyFixture) start() {
	s.operator = command(s.t, s.kubeconfig, pandoPath(s.t), "operator", "--webhook-addr", s.webhooks,
		"--health-probe-addr", s.probe, "--metrics-addr", "0")
	must(s.t, s.operator.Start())
	awaitReady(s.t, s.probe)
}

func (s *tenancyFixture) restart() {
	must(s.t, s.operator.Process.Signal(syscall.SIGTERM))
	must(s.t, s.operator.Wait())
	s.start()
}

// watchReady sends the name of each SubNamespace in parent that becomes ready from now on.
func (s *tenancyFixture) watchReady(parent string, count int) <-chan string {
	subs := dynamic.NewForConfigOrDie(s.server.Config).Resource(
		v2.GroupVersion.WithResource("subnamespaces")).Namespace(
		parent)
	list, err := subs.List(s.t.Context(), metav1.ListOptions{})
	must(s.t, err)
	events, err := subs.Watch(s.t.Context(), metav1.ListOptions{ResourceVersion: list.GetResourceVersion()})
	must(s.t, err)
	ready := make(chan string, count)
	go func() {
		defer close(ready)
		defer events.Stop()
		seen := map[string]bool{}
		for event := range events.ResultChan() {
			u, ok := event.Object.(*unstructured.Unstructured)
			if !ok {
				return
			}
			if state, _, _ := unstructured.NestedString(u.Object, "status", "state"); state == string(v2.StateReady) &&
				!seen[u.GetName()] {
				seen[u.GetName()] = true
				if ready <- u.GetName(); len(seen) == count {
					return
				}
			}
		}
	}()
	return ready
}

func (s *tenancyFixture) await(ready <-chan string, count int) {
	for range count {
		if _, ok := <-ready; !ok {
			s.t.Fatal("the watch of SubNamespaces ended early")
		}
	}
}

// ask returns the time from the request for one sub-namespace until it is ready.
func (s *tenancyFixture) ask(parent, name string) time.Duration {
	ready, start := s.watchReady(parent, 1), time.Now()
	sendPrepared(s.t, s.server.Config, []preparedRequest{subNamespaceRequest(parent, name)})
	s.await(ready, 1)
	return time.Since(start)
}

// burst asks for count sub-namespaces of one root and, when they are all queued, for one of the other.
func (s *tenancyFixture) burst(count int) (all, other time.Duration) {
	var requests []preparedRequest
	for i := range count {
		requests = append(requests, subNamespaceRequest("busy", fmt.Sprint("busy-", i)))
	}
	ready, start := s.watchReady("busy", count), time.Now()
	sendPrepared(s.t, s.server.Config, requests)
	other = s.ask("other", "other-late")
	if len(ready) > count*3/4 {
		s.t.Fatal("the burst was nearly over before the other tenant was served")
	}
	s.await(ready, count)
	all = time.Since(start)
	names := s.server.Kubectl(s.t, "get", "configmaps,secrets,roles,rolebindings",
		"-A", "-l", "app.kubernetes.io/created-by=accurate", "-o", "name")
	if got, want := strings.Count(names, "\n"), 20*(count+2); got != want {
		s.t.Fatalf("there are %d copies, want %d", got, want)
	}
	return all, other
}

// addSecrets returns once the operator has seen them. They hold their data twice, as `kubectl apply` leaves them.
func (s *tenancyFixture) addSecrets(count int) {
	data := base64.StdEncoding.EncodeToString(make([]byte, 10<<10))
	var requests []preparedRequest
	for i := range count {
		requests = append(requests, post("/api/v1/namespaces/default/secrets",
			`{"metadata":{"name":"unrelated-%d","annotations":{%q:%q}},"data":{"key":%[3]q}}`,
			i, "kubectl.kubernetes.io/last-applied-configuration", data))
	}
	sendPrepared(s.t, s.server.Config, requests)
	s.server.Kubectl(s.t, "label", "secret", "source-0", "-n", "other", "last=true")
	s.server.Kubectl(s.t, "wait", "secret/source-0", "-n", "other-warm",
		"--for=jsonpath={.metadata.labels.last}=true", "--timeout=2m")
}

// writesTo returns the API server's own count of writes, failed ones included and leases aside.
func writesTo(t *testing.T, server *sandboxtest.Server) (total float64) {
	series := regexp.MustCompile(`(?m)^apiserver_request_total\{(.*verb="(?:POST|PUT|PATCH|APPLY|DELETE)".*)\} (\S+)$`)
	for _, match := range series.FindAllStringSubmatch(server.Kubectl(t, "get", "--raw", "/metrics"), -1) {
		count, err := strconv.ParseFloat(match[2], 64)
		must(t, err)
		if !strings.Contains(match[1], `resource="leases"`) {
			total += count
		}
	}
	return total
}
