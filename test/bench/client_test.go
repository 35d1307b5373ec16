//go:build bench

package bench

import (
	"bytes"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/internal/sandbox"
	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

// serverWithConfigMaps returns a control plane, without controllers, whose default namespace
// holds count ConfigMaps with 1 KiB of data each.
func serverWithConfigMaps(t *testing.T, count int) *sandboxtest.Server {
	server := sandboxtest.StartWith(t, func(o *sandbox.Options) { o.ControllerManager = "" })
	documents := make([]document, count)
	for i := range documents {
		name := fmt.Sprint("item-", i)
		documents[i] = document{
			path: "/api/v1/namespaces/default/configmaps/" + name,
			yaml: fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, labels: {app: bench}}, data: "+
				"{text: %s}}", name, strings.Repeat("x", 1024)),
		}
	}
	applyPrepared(t, server.Config, documents)
	return server
}

// reader runs `get` with one tool, and keeps its discovery cache from run to run unless cache is empty.
type reader struct{ binary, kubeconfig, cache string }

func (r reader) command(t *testing.T, args ...string) *exec.Cmd {
	if r.cache != "" {
		args = append(args, "--cache-dir", r.cache)
	}
	return command(t, r.kubeconfig, r.binary, append([]string{"get"}, args...)...)
}

// get also makes sure that the output names count ConfigMaps.
func (r reader) get(t *testing.T, count int, args ...string) usage {
	cmd, names := r.command(t, args...), &nameCounter{}
	cmd.Stdout = names
	u := measure(t, cmd, 0)
	if names.count != count {
		t.Fatalf("%s printed %d objects, want %d", cmd, names.count, count)
	}
	return u
}

// nameCounter counts the names of the workload in a stream, and keeps none of it.
type nameCounter struct {
	count int
	tail  []byte
}

func (c *nameCounter) Write(p []byte) (int, error) {
	const prefix = "item-"
	text := append(c.tail, p...)
	c.count += bytes.Count(text, []byte(prefix))
	c.tail = append(text[:0], text[max(0, len(text)-len(prefix)+1):]...)
	return len(p), nil
}

func TestGet(t *testing.T) {
	server := serverWithConfigMaps(t, 1)
	report := newReport(t, "Get one object", "kubectl")
	for _, c := range []struct {
		name string
		warm bool
		args []string
	}{
		{"Table, warm cache", true, []string{"configmap", "item-0"}},
		{"JSON, warm cache", true, []string{"configmap", "item-0", "-o", "json"}},
		{"Table, no cache", false, []string{"configmap", "item-0"}},
	} {
		timed := func(binary string) usage {
			r := reader{binary: binary, kubeconfig: server.Kubeconfig}
			if c.warm {
				r.cache = t.TempDir()
			}
			r.get(t, 1, c.args...)
			return median(func() usage { return r.get(t, 1, c.args...) })
		}
		ours, peer := timed(pandoPath(t)), timed(sandboxtest.KubectlPath(t))
		report.add(c.name, seconds(ours.time), seconds(peer.time),
			atMost("%.2f× the time", ratio(ours.time, peer.time), 1))
	}

	proxy := apiproxy.Start(t, server.Config)
	requests := func(binary string) int {
		r := reader{binary, proxy.Kubeconfig, t.TempDir()}
		r.get(t, 1, "configmap", "item-0")
		return countTraffic(proxy, func() { r.get(t, 1, "configmap", "item-0") }).requests
	}
	ours, peer := requests(pandoPath(t)), requests(sandboxtest.KubectlPath(t))
	report.add("Requests, warm cache", strconv.Itoa(ours), strconv.Itoa(peer), atMost("%.0f", float64(ours), 1))
}

func TestList(t *testing.T) {
	const count = 50_000
	server := serverWithConfigMaps(t, count)
	report := newReport(t, "List 50,000 objects", "kubectl")
	for _, c := range []struct{ name, format string }{{"Table", ""}, {"Names", "name"},
		{"JSON", "json"}, {"YAML", "yaml"}} {
		list := func(binary string) usage {
			return reader{binary: binary, kubeconfig: server.Kubeconfig}.get(t, count, "configmaps",
				"--output="+c.format)
		}
		ours, peer := list(pandoPath(t)), list(sandboxtest.KubectlPath(t))
		report.add(c.name, ours.String(), peer.String(), atMost("%.0f MiB", ours.peakMiB, 150))
	}
}
