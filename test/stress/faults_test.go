//go:build e2e

package stress

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

// fixture is a server, and a proxy through which a user reaches it with rights that can be revoked.
type fixture struct {
	*sandboxtest.Server
	proxy *apiproxy.Proxy
	// terminate sends SIGTERM to the process under test.
	terminate func()
}

func newFixture(t *testing.T) *fixture {
	s := &fixture{Server: sandboxtest.Start(t)}
	s.Kubectl(t, "create", "serviceaccount", "user")
	user := rest.AnonymousClientConfig(s.Config)
	user.BearerToken = strings.TrimSpace(s.Kubectl(t, "create", "token", "user"))
	s.proxy = apiproxy.Start(t, user)
	s.grant(t)
	return s
}

func (s *fixture) grant(t *testing.T) {
	_, err := s.TryKubectl(t,
		`{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding", "metadata": {"name": "user"},
		"roleRef": {"kind": "ClusterRole", "name": "cluster-admin"}, "subjects": [{"kind": "ServiceAccount", "name": "user", "namespace": "default"}]}`,
		"apply", "-f", "-")
	must(t, err)
	sandboxtest.Eventually(t, "the user's rights", func() error {
		_, err := s.TryKubectl(t, "", "auth", "can-i", "*", "*", "--as", "system:serviceaccount:default:user")
		return err
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fault strikes once, or from then on until it is lifted.
type fault struct {
	name   string
	strike func() error
	// says is what a command that cannot ride the fault out must print.
	says []string
}

func (s *fixture) faults(t *testing.T) []fault {
	writes := func(r *http.Request) bool {
		return r.Method != http.MethodGet && !strings.Contains(r.URL.Path, "/leases/")
	}
	then := func(interceptor apiproxy.Interceptor) func() error {
		return func() error { s.proxy.Intercept(apiproxy.When(writes, interceptor)); return nil }
	}
	return []fault{
		{name: "restart", strike: s.KillAPIServer},
		{name: "429",
			strike: then(apiproxy.First(100, apiproxy.Refuse(http.StatusTooManyRequests, "too many requests")))},
		{name: "dropped connections", strike: func() error {
			defer s.proxy.DropConnections()
			return then(apiproxy.First(20, apiproxy.LoseAnswer))()
		}},
		// The sandbox's etcd shares this process, so its answer to a full disk is played.
		{name: "full disk",
			strike: then(apiproxy.Refuse(http.StatusInternalServerError, "etcdserver: mvcc: database space exceeded")),
			says:   []string{"database space exceeded", "again"}},
		{name: "revoked rights", strike: func() error {
			_, err := s.TryKubectl(t, "", "delete", "clusterrolebinding", "user")
			return err
		},
			says: []string{"forbidden", "system:serviceaccount:default:user", "again"}},
		{name: "SIGTERM", strike: func() error {
			s.terminate()
			return nil
		}, says: []string{"run the same command again"}},
	}
}

// arm has the fault strike at the tenth write of a ConfigMap with one of the methods, and holds all others meanwhile.
// The channel is closed once it has struck.
func (s *fixture) arm(t *testing.T, f fault, methods string) <-chan struct{} {
	var count atomic.Int32
	struck := make(chan struct{})
	s.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(methods, r.Method) && strings.Contains(r.URL.Path, "/configmaps") {
			if n := count.Add(1); n == 10 {
				if err := f.strike(); err != nil {
					t.Error(err)
				}
				close(struck)
			} else if n > 10 {
				<-struck
			}
		}
		next.ServeHTTP(w, r)
	})
	return struck
}

func (s *fixture) lift(t *testing.T) {
	s.proxy.Intercept(nil)
	sandboxtest.Eventually(t, "the API server", func() error {
		_, err := s.TryKubectl(t, "", "get", "--raw", "/readyz")
		return err
	})
	s.grant(t)
}
