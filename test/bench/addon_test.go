//go:build bench

package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

const addonChecks = `pando_addons_deliveries_total\{result="succeeded"\}`

// targetName is as long as "kube-system", so that one can replace the other in a body of any encoding.
func targetName(i int) string { return fmt.Sprintf("target-%04d", i) }

// serveTargets makes one server stand in for many clusters: below /NAME, its namespace NAME appears as kube-system.
func serveTargets(t *testing.T, config *rest.Config) string {
	config = rest.CopyConfig(config)
	config.DisableCompression = true
	upstream, _, err := rest.DefaultServerUrlFor(config)
	must(t, err)
	transport, err := rest.TransportFor(config)
	must(t, err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, path, _ := strings.Cut(r.URL.Path[1:], "/")
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte(metav1.NamespaceSystem), []byte(name))))
		r.URL.Path, r.URL.RawPath = "/"+strings.ReplaceAll(path, metav1.NamespaceSystem, name), ""
		r.Header.Del("Accept-Encoding")
		(&httputil.ReverseProxy{
			Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(upstream) }, Transport: transport,
			ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
				w.WriteHeader(http.StatusBadGateway)
			},
			ModifyResponse: func(response *http.Response) error {
				response.Body = &renamedBody{Closer: response.Body, lines: bufio.NewReader(response.Body), name: name}
				return nil
			},
		}).ServeHTTP(w, r)
	}))
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	return server.URL
}

// renamedBody works line by line, since a watch does not end.
type renamedBody struct {
	io.Closer
	lines   *bufio.Reader
	name    string
	pending []byte
}

func (b *renamedBody) Read(p []byte) (int, error) {
	if len(b.pending) == 0 {
		line, err := b.lines.ReadBytes('\n')
		if len(line) == 0 {
			return 0, err
		}
		b.pending = bytes.ReplaceAll(line, []byte(b.name), []byte(metav1.NamespaceSystem))
	}
	n := copy(p, b.pending)
	b.pending = b.pending[n:]
	return n, nil
}

// serveChart serves the archive of a chart with five ConfigMaps, and a Secret that it draws at random.
func serveChart(t *testing.T) *httptest.Server {
	dir := t.TempDir()
	must(t, os.MkdirAll(dir+"/agent/templates", 0o700))
	must(t, os.WriteFile(dir+"/agent/Chart.yaml", []byte("{apiVersion: v2, name: agent, version: 1.0.0}"), 0o600))
	must(t, os.WriteFile(dir+"/agent/templates/all.yaml", []byte(`
{apiVersion: v1, kind: Secret, metadata: {name: agent}, stringData: {token: {{ randAlpha 20 | quote }} } }
{{- range until 5 }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: agent-{{ . }} }, data: {zone: {{ quote $.Values.zone }} } }
{{- end }}`), 0o600))
	must(t, command(t, "", "tar", "-C", dir, "-czf", dir+"/agent.tgz", "agent").Run())
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	t.Cleanup(server.Close)
	return server
}

// childSeconds is the processor time of the children that a process has waited for. They render the charts.
func childSeconds(t *testing.T, pid int) float64 {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	must(t, err)
	var user, system float64
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')'):]))
	_, err = fmt.Sscan(fields[14]+" "+fields[15], &user, &system)
	must(t, err)
	return (user + system) / 100
}

func measureAddon(t *testing.T, count int) (cost fleetCost) {
	const rounds = 2
	server := sandboxtest.StartWith(t, withoutControllers)
	targets, charts := serveTargets(t, server.Config), serveChart(t)
	config := filepath.Join(t.TempDir(), "config.yaml")
	must(t, os.WriteFile(config, fmt.Appendf(nil, "downloadHosts: [%q]", charts.Listener.Addr()), 0o600))
	s := newFleetFixture(t, server, "addons", "--config-file", config)

	addon := &v1alpha1.Addon{}
	must(t, yaml.Unmarshal([]byte(`
metadata: {name: agent, namespace: default}
spec: {sources: [chart: {url: "`+charts.URL+`/agent.tgz"}], interval: 10s}`), addon))
	for i := range count {
		name := targetName(i)
		own := map[string]string{"cluster.x-k8s.io/cluster-name": name}
		must(t, s.client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
		must(t, s.client.Create(t.Context(), &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name + "-kubeconfig", Labels: own},
			StringData: map[string]string{"value": fmt.Sprintf(`{current-context: c,
contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: "%s/%s"}}]}`, targets, name)},
		}))
		addon.Spec.Overrides = append(addon.Spec.Overrides, v1alpha1.AddonOverride{
			ClusterSelector: metav1.LabelSelector{MatchLabels: own},
			Values:          &runtime.RawExtension{Raw: fmt.Appendf(nil, `{"zone": "zone-%d"}`, i)},
		})
	}
	// Checks for drift during the rollout would count as its cost, so the short interval comes after it.
	interval := addon.Spec.Interval.Duration.String()
	addon.Spec.Interval.Duration *= 1000
	cpu := func() float64 { return s.metric(cpuSeconds) + childSeconds(t, s.operator.Process.Pid) }
	idle := cpu()
	must(t, s.client.Create(t.Context(), addon))
	s.awaitMetric(addonChecks, float64(count))
	cost.build = cpu() - idle
	zone := server.Kubectl(t, "get", "configmap/agent-4", "-n", targetName(count-1), "-o", "jsonpath={.data.zone}")
	if zone != fmt.Sprint("zone-", count-1) {
		t.Fatalf("the last target has the zone %q", zone)
	}

	server.Kubectl(t, "wait", "addon/agent", "-n", "default", "--for=condition=Ready")
	server.Kubectl(t, "patch", "addon/agent", "-n", "default", "--type=merge", "-p",
		`{"spec": {"interval": "`+interval+`"}}`)
	s.awaitMetric(addonChecks, float64(2*count)) // by when the status and the last Events have been sent
	writes, before, checks := writesTo(t, server), cpu(), s.metric(addonChecks)
	s.awaitMetric(addonChecks, checks+float64(rounds*count))
	cost.round = (cpu() - before) / (s.metric(addonChecks) - checks) * float64(count)
	cost.writesAtRest, cost.peakMiB = writesTo(t, server)-writes, peakMiB(s.operator.Process.Pid)
	return cost
}

func TestAddon(t *testing.T) {
	var small, large fleetCost
	t.Run("20", func(t *testing.T) { small = measureAddon(t, 20) })
	t.Run("200", func(t *testing.T) { large = measureAddon(t, 200) })
	r := newReport(t, "One Addon, 200 targets with their own values", "With 20 targets")
	row := func(name, format string, ours, peer float64, v verdict) {
		r.add(name, fmt.Sprintf(format, ours), fmt.Sprintf(format, peer), v)
	}
	row("Processor time to deliver it", "%.2f s", large.build, small.build,
		atMost("%.1f×", large.build/small.build, 12))
	row("Processor time to check each once", "%.2f s", large.round, small.round,
		atMost("%.1f×", large.round/small.round, 12))
	row("Writes in two rounds at rest", "%.0f", large.writesAtRest, small.writesAtRest,
		atMost("%.0f", large.writesAtRest, 0))
	row("Peak memory", "%.0f MiB", large.peakMiB, small.peakMiB, atMost("%.0f MiB", large.peakMiB, 400))
}
