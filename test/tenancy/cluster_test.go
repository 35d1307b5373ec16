package tenancy_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/internal/operator/install"
	"github.com/pando-k8s/pando/internal/operator/names"
	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/internal/testing/operatortest"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

// cluster is a control plane with Pando installed.
type cluster struct {
	*sandboxtest.Server
	configFile string
	// proxy carries the operator's requests, which it makes as its ServiceAccount.
	proxy    *apiproxy.Proxy
	operator *operatortest.Process

	// All users share the first client's scheme and discovery, which cost more than most tests.
	connect sync.Once
	first   client.Client
}

// newCluster runs `pando install`, and then the operator with no more than the permissions that it granted.
func newCluster(t *testing.T, config string, flags ...string) *cluster {
	c := &cluster{Server: sandboxtest.Start(t), configFile: filepath.Join(t.TempDir(), "config.yaml")}
	c.setConfig(t, config)
	c.admin(t).pando(append([]string{"install", "--config-file", c.configFile}, flags...)...)
	c.runOperator(t, append([]string{"--config-file", c.configFile}, flags...)...)
	return c
}

func (c *cluster) runOperator(t *testing.T, flags ...string) {
	account := rest.AnonymousClientConfig(c.Config)
	account.BearerToken = strings.TrimSpace(c.Kubectl(t, "create", "token", names.Operator, "-n", names.Namespace))
	c.proxy = apiproxy.Start(t, account)
	c.operator = operatortest.New(t, c.proxy.Kubeconfig, flags...).Start(t)
}

func (c *cluster) setConfig(t *testing.T, config string) {
	must(t, os.WriteFile(c.configFile+".new", []byte(config), 0o600))
	must(t, os.Rename(c.configFile+".new", c.configFile))
}

// writes returns the operator's writes whose path contains part, the renewals of its lease aside.
func (c *cluster) writes(part string) []string {
	var writes []string
	for _, r := range c.proxy.Requests() {
		if r.Method != http.MethodGet && !strings.Contains(r.Path, "/leases") && strings.Contains(r.Path, part) {
			writes = append(writes, r.Method+" "+r.Path)
		}
	}
	return writes
}

func (c *cluster) admin(t *testing.T) *user { return c.as(t, "") }

// as returns a user with only the permissions that RBAC gives to name.
func (c *cluster) as(t *testing.T, name string) *user {
	c.connect.Do(func() {
		clients, err := install.Connect(c.Config)
		must(t, err)
		c.first = clients.Typed
	})
	cfg := rest.CopyConfig(c.Config)
	cfg.Impersonate.UserName, cfg.WarningHandlerWithContext = name, rest.NoWarnings{}
	server, err := client.New(cfg, client.Options{Scheme: c.first.Scheme(), Mapper: c.first.RESTMapper()})
	must(t, err)
	return &user{t: t, name: name, server: server, kubeconfig: c.Kubeconfig}
}

// newTree makes a root, and returns its tenant: an admin of the whole tree who may also label its namespaces.
func (c *cluster) newTree(t *testing.T, root string, labels ...string) *user {
	t.Helper()
	admin, tenant := c.admin(t), c.as(t, root+"-owner")
	admin.create(namespace(root, append(labels, typeLabel+"=root")...))
	admin.grant(tenant.name, root, update)
	sandboxtest.Eventually(t, "the tenant's permissions", func() error {
		if err := tenant.tryPatch(ref("Namespace", "", root), "{}"); err != nil {
			return err
		}
		_, err := tenant.tryList("SubNamespace", root)
		return err
	})
	return tenant
}

// grant makes name an admin of a namespace who may also label it. With a mode, that is propagated.
func (u *user) grant(name, namespace, mode string) {
	u.t.Helper()
	u.create(object("Role", namespace, name, mode,
		`rules: [{apiGroups: [""], resources: [namespaces], verbs: [get, patch, update]}]`))
	u.create(binding(namespace, name+"-labels", mode, "Role", name, name))
	u.create(binding(namespace, name, mode, "ClusterRole", "admin", name))
}

// tryPando runs a command as the user, and returns its standard output.
func (u *user) tryPando(args ...string) (string, error) {
	return operatortest.Pando(u.t, u.kubeconfig, append([]string{"--as", u.name}, args...)...)
}

func (u *user) pando(args ...string) string {
	u.t.Helper()
	out, err := u.tryPando(args...)
	must(u.t, err)
	return out
}

// awaitIdle returns once nothing waits in the queue and no worker is busy.
func awaitIdle(t *testing.T, p *operatortest.Process) {
	t.Helper()
	sandboxtest.Eventually(t, "the operator to be idle", func() error {
		const passes = `controller_runtime_reconcile_total{controller="tenants",result="success"}`
		before := p.Metric(t, passes)
		busy := p.Metric(t, "pando_tenants_queue_depth") + p.Metric(t,
			`controller_runtime_active_workers{controller="tenants"}`)
		if before == 0 || busy > 0 || p.Metric(t, passes) != before {
			return fmt.Errorf("%v namespaces are in work", busy)
		}
		return nil
	})
}
