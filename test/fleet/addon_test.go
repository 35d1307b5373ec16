package fleet_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/pando-k8s/pando/internal/operator/names"
	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/internal/testing/operatortest"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

// addonFleet is five sandboxes. The first runs the operator, with no more than the permissions that `pando install`
// gave it. The others have no controllers, so a test plays those.
type addonFleet struct {
	members    []member
	operator   *operatortest.Process
	proxy      *apiproxy.Proxy // between the operator and its own cluster
	configFile string
}

// testAddons takes the fourth of its five sandboxes from the caller.
func testAddons(t *testing.T, shared *sandboxtest.Server) {
	servers := []*sandboxtest.Server{3: shared, 4: nil}
	var starting sync.WaitGroup
	starting.Go(func() { servers[0] = sandboxtest.Start(t) })
	for _, i := range []int{1, 2, 4} {
		starting.Go(func() { servers[i] = sandboxtest.StartWith(t, withoutControllers) })
	}
	if starting.Wait(); t.Failed() {
		t.FailNow()
	}
	f := &addonFleet{configFile: filepath.Join(t.TempDir(), "config.yaml")}
	for _, server := range servers {
		f.members = append(f.members, newMember(t, server))
	}
	hub := f.hub(t)
	f.setConfig(t, "")
	hub.pando("install", "--controllers=tenants,addons")
	account := rest.AnonymousClientConfig(hub.Config)
	account.BearerToken = strings.TrimSpace(hub.Kubectl(t, "create", "token", names.Operator, "-n", names.Namespace))
	f.proxy = apiproxy.Start(t, account)
	f.operator = operatortest.New(t, f.proxy.Kubeconfig, "--controllers=tenants,addons", "--config-file",
		f.configFile).Start(t)

	t.Run("rollout", f.rollout) // alone, since it counts the operator's writes
	t.Run("side by side", func(t *testing.T) {
		for name, test := range map[string]func(*testing.T){
			"selection": f.selection, "stuck cluster": f.stuckCluster, "sources": f.sources, "admission": f.admission,
			"failed job": f.failedJob, "example": f.example, "emptied source": f.emptiedSource,
			"empty selection": f.emptySelection, "finalizer": f.finalizerOutlivesApply, "advice": f.advice,
			"command": f.command, "hand over": f.handOver, "wait": f.wait, "secret in a key": f.secretInKey,
		} {
			t.Run(name, func(t *testing.T) { t.Parallel(); test(t) })
		}
	})
	t.Run("git", f.git)
	t.Run("released", f.released)
	t.Run("finished job", f.finishedJob)
	t.Run("uninstall", f.uninstall)
}

func (f *addonFleet) hub(t *testing.T) member { return f.member(t, 0) }

func (f *addonFleet) member(t *testing.T, i int) member {
	m := f.members[i]
	m.t = t
	return m
}

func (f *addonFleet) setConfig(t *testing.T, config string) {
	must(t, os.WriteFile(f.configFile+".new", []byte(config), 0o600))
	must(t, os.Rename(f.configFile+".new", f.configFile))
}

// declare creates a namespace with a ConfigMap of manifests, and an Addon with that source and the lines of spec.
func (f *addonFleet) declare(
	t *testing.T, namespace, manifests string, spec ...string,
) (addon, source *unstructured.Unstructured) {
	source = resource("ConfigMap", namespace, "manifests", withText(manifests))
	addon = resource("Addon", namespace, "app",
		"spec:\n  sources: [configMap: {name: manifests}]\n  "+strings.Join(spec, "\n  "))
	f.hub(t).create(resource("Namespace", "", namespace), source)
	return addon, source
}

// join makes member i the cluster ci of a namespace. labels are YAML.
func (f *addonFleet) join(t *testing.T, namespace string, i int, labels ...string) *unstructured.Unstructured {
	return f.joinBy(t, namespace, fmt.Sprint("c", i), f.members[i].proxy, labels...)
}

func (f *addonFleet) joinBy(
	t *testing.T, namespace, name string, proxy *apiproxy.Proxy, labels ...string,
) *unstructured.Unstructured {
	kubeconfig, err := os.ReadFile(proxy.Kubeconfig)
	must(t, err)
	secret := kubeconfigSecret(namespace, name, string(kubeconfig), labels...)
	f.hub(t).create(secret)
	return secret
}

func kubeconfigSecret(namespace, cluster, kubeconfig string, labels ...string) *unstructured.Unstructured {
	return resource("Secret", namespace, cluster+"-kubeconfig", fmt.Sprintf("stringData: {value: %q}", kubeconfig),
		fmt.Sprintf("metadata: {labels: {cluster.x-k8s.io/cluster-name: %s, %s}}", cluster, strings.Join(labels, ", ")))
}

const (
	everyCluster = "clusterSelector: {}"
	addonStates  = "{.status.clusters[*].state}"
	settingValue = "{.data.k}"
)

func withText(text string) string { return fmt.Sprintf("data: {k: %q}", text) }

// setting is the manifest of a ConfigMap, and delivered names that on a member.
func setting(name, value string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, %s}\n", name, withText(value))
}

func delivered(name string) *unstructured.Unstructured {
	return resource("ConfigMap", "kube-system", name)
}

func refusedFor(t *testing.T, err error, reason string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), reason) {
		t.Errorf("got error %v, want one that says %q", err, reason)
	}
}
