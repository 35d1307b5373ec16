package fleet_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/pando-k8s/pando/internal/operator/names"
	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/internal/testing/fakehosts"
	"github.com/pando-k8s/pando/internal/testing/operatortest"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

// clusterHub is a sandbox whose operator, under its installed roles, keeps simulated hosts. test/e2e has real ones.
type clusterHub struct {
	admin    member
	fleet    fakehosts.Fleet
	backups  string
	proxy    *apiproxy.Proxy // between the operator and the sandbox
	operator *operatortest.Process
}

func testClusters(t *testing.T, server *sandboxtest.Server) {
	h := &clusterHub{admin: newMember(t, server), fleet: fakehosts.Fleet(t.TempDir()), backups: t.TempDir()}
	h.admin.pando("install", "--controllers=clusters")
	account := rest.AnonymousClientConfig(server.Config)
	account.BearerToken = strings.TrimSpace(server.Kubectl(t, "create", "token", names.Operator, "-n", names.Namespace))
	h.proxy = apiproxy.Start(t, account)
	h.operator = h.replica(t).Start(t)

	t.Run("side by side", func(t *testing.T) {
		for name, test := range map[string]func(*testing.T){
			"admission": h.admission, "life": h.life, "failure": h.failure, "pause": h.pause, "deletion": h.deletion,
			"silent host": h.silentHost, "network": h.network, "etcd": h.etcd,
			"kubeconfig": h.kubeconfig, "backups": h.scheduledBackups, "wiped host": h.wipedHost, "spare": h.spare,
		} {
			t.Run(name, func(t *testing.T) { t.Parallel(); test(t) })
		}
	})
	h.newLeader(t)
	t.Run("end", h.end)
}

func (h *clusterHub) replica(t *testing.T) *operatortest.Process {
	return operatortest.New(t, h.proxy.Kubeconfig, fakehosts.Flag, string(h.fleet), "--backup-dir", h.backups)
}

// simulated is one Cluster, and its hosts.
type simulated struct {
	member
	fleet  fakehosts.Fleet
	name   string
	object *unstructured.Unstructured
}

func ourCluster(name string, body ...string) *unstructured.Unstructured {
	o := resource("Cluster", "default", name, body...)
	o.SetAPIVersion("pando.dev/v1alpha1")
	return o
}

// declare makes a paused Cluster, so that prepare and patch both come before its first reconcile.
func (h *clusterHub) declare(t *testing.T, name, roles, spec string, prepare ...func(*fakehosts.Machines)) simulated {
	s := simulated{member: h.admin, fleet: h.fleet, name: name, object: ourCluster(name)}
	s.t = t
	declared, secret, err := h.fleet.Add("default", name, roles)
	must(t, err)
	for _, edit := range prepare {
		s.machines(edit)
	}
	declared.Spec.Paused = true
	must(t, s.client.Create(t.Context(), secret))
	must(t, s.client.Create(t.Context(), declared))
	s.edit("paused: null, " + spec)
	return s
}

// edit takes the inside of a YAML map to merge into the spec.
func (s simulated) edit(spec string) { s.t.Helper(); s.patch(s.object, "spec: {"+spec+"}") }

func (s simulated) setHost(n int, field, value string) {
	s.Kubectl(s.t, "patch", "pcl", s.name,
		"--type=json", "-p", fmt.Sprintf(`[{"op":"add","path":"/spec/hosts/%d/%s","value":%s}]`, n-1, field, value))
}

func (s simulated) machines(edit func(*fakehosts.Machines)) fakehosts.Machines {
	s.t.Helper()
	m, err := s.fleet.Edit(s.name, edit)
	must(s.t, err)
	return m
}

// is waits until kstatus computes want, Ready has the reason, and the status contains each of parts.
func (s simulated) is(want status.Status, reason string, parts ...string) {
	s.t.Helper()
	sandboxtest.Eventually(s.t,
		fmt.Sprintf("Cluster %s to be %s (%s) with %q", s.name, want, reason, parts), func() error {
			text, err := s.tryField(s.object, `{.status.conditions[?(@.type=="Ready")].reason} {.status}`)
			if err != nil {
				return err
			}
			result, err := status.Compute(s.object)
			must(s.t, err)
			if result.Status != want || !strings.HasPrefix(text, reason+" ") ||
				slices.ContainsFunc(parts, func(p string) bool { return !strings.Contains(text, p) }) {
				return fmt.Errorf("it is %s: %s", result.Status, text)
			}
			return nil
		})
}

func (s simulated) isReady(parts ...string) {
	s.t.Helper()
	s.is(status.CurrentStatus, "Ready", parts...)
}

// passes returns once the operator has looked at the hosts count more times, from start to end.
func (s simulated) passes(count int) {
	s.t.Helper()
	goal := s.machines(nil).Logins + count + 1
	sandboxtest.Eventually(s.t, "more passes", func() error {
		if logins := s.machines(nil).Logins; logins < goal {
			return fmt.Errorf("%d of %d", logins, goal)
		}
		return nil
	})
}

// began requires the steps since the last call to be just these.
func (s simulated) began(want ...string) {
	s.t.Helper()
	if got := s.forget(); !slices.Equal(got, want) {
		s.t.Errorf("Cluster %s: the steps were %q, want %q", s.name, got, want)
	}
}

func (s simulated) forget() (begun []string) {
	s.machines(func(m *fakehosts.Machines) { begun, m.Begun = m.Begun, nil })
	return begun
}

func (h *clusterHub) shelf(name string) []string {
	files, _ := filepath.Glob(filepath.Join(h.backups, "default", name, "*.backup"))
	return files
}
