package fleet_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster/resolve"
	"github.com/pando-k8s/pando/internal/cluster/versions"
)

// admission stores nothing that it tries, so no address in it is ever dialled.
func (h *clusterHub) admission(t *testing.T) {
	const (
		version = "version: v1.34.3"
		hosts   = "hosts: [{name: a, address: 127.0.0.1, roles: [control-plane]}]"
		valid   = version + ", " + hosts + ", "
		backup  = valid + "backup: {recipients: [age1x], "
		first   = version + ", hosts: [{name: a, address: 127.0.0.1, roles: [control-plane]}, "
	)
	minor := func(n uint) string { return fmt.Sprintf("version: v1.%d.0, %s", n, hosts) }
	for _, tt := range []struct{ spec, refusal string }{
		{valid, ""},
		{minor(versions.Oldest().Minor), ""},
		{minor(versions.Newest().Minor), ""},
		{first + "{name: b, address: localhost, state: absent}]", ""},
		{valid + "network: {podCIDR: 10.8.0.0/14}, healing: {enabled: true, maxUnhealthy: 2}, addons: [{name: a, " +
			"state: absent}]", ""},
		{backup + "schedule: '*/5 3 * * MON-FRI', s3: {endpoint: 'https://localhost:9000', bucket: abc, " +
			"secretRef: {name: s}}}", ""},
		{backup + "schedule: '@every 1h30m'}", ""},

		{minor(versions.Oldest().Minor - 1), "spec.version"},
		{minor(versions.Newest().Minor + 1), "spec.version"},
		{"version: '1.34', " + hosts, "such as " + versions.Newest().Latest},
		{version + ", hosts: []", "control-plane role"},
		{version + ", hosts: [{name: a, address: localhost, roles: [control-plane], state: spare}]",
			"control-plane role"},
		{first + "{name: a, address: localhost, roles: [worker]}]", "Duplicate"},
		{first + "{name: B_, address: localhost, roles: [worker]}]", "hosts[1].name"},
		{first + "{name: b, address: '', roles: [worker]}]", "hosts[1].address"},
		{first + "{name: b, address: localhost}]", "needs roles"},
		{first + "{name: b, address: localhost, roles: [master]}]", "Unsupported value"},
		{valid + "ssh: {port: 70000}", "ssh.port"},
		{valid + "network: {podCIDR: 10.244.0.1/16}", "podCIDR"},
		{valid + "network: {podCIDR: 'fd00::/64'}", "IPv4"},
		{valid + "network: {podCIDR: 10.0.0.0/8}", "overlap"},
		{valid + "network: {serviceCIDR: 10.96.0.0/30}", "between a /12 and a /28"},
		{valid + "etcd: {version: 3.6.5-0, external: {endpoints: ['https://localhost']}}", "stacked"},
		{valid + "files: [{path: etc/x, content: x}]", "files[0].path"},
		{valid + "addons: [{name: a}]", "either manifests or url"},
		{valid + "addons: [{name: a, url: 'https://localhost/a'}]", "go together"},
		{valid + "interval: 10ms", "at least 1s"},
		{valid + "deletionPolicy: Delete", "deletionPolicy"},
		{valid + "healing: {maxUnhealthy: 150%}", "1% to 100%"},
		{valid + "healing: {after: 48h}", "at least as long"},
		{backup + "schedule: nightly}", "five cron fields"},
		{backup + "schedule: 'TZ=UTC 0 3 * *'}", "five cron fields"},
		{backup + "schedule: '@daily'}, etcd: {external: {endpoints: ['https://localhost']}}", "stacked etcd"},
		{backup + "schedule: '@daily', s3: {endpoint: 'https://u:p@localhost', bucket: abc, secretRef: {name: s}}}",
			"endpoint"},
		{valid + "backup: {schedule: '@daily', recipients: [/etc/keys]}", "age public keys"},
	} {
		o := ourCluster("tried", "spec: {"+tt.spec+"}")
		declared := &v1alpha1.Cluster{}
		must(t, runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, declared))
		if _, err := resolve.Cluster(declared, nil); (err == nil) != (tt.refusal == "") {
			t.Errorf("%s: the command says %v", tt.spec, err)
		}
		if err := h.admin.client.Create(t.Context(), o, client.DryRunAll); (err == nil) != (tt.refusal == "") ||
			!strings.Contains(fmt.Sprint(err), tt.refusal) {
			t.Errorf("%s: %v, want %q", tt.spec, err, tt.refusal)
		}
	}
	example, err := os.ReadFile("../../examples/cluster.yaml")
	must(t, err)
	_, err = h.admin.TryKubectl(t, string(example), "create", "--dry-run=server", "-f", "-")
	must(t, err)

	// What cannot change is refused only once a cluster is known to run with it.
	s := h.declare(t, "fixed", "c", "paused: true")
	s.edit("network: {serviceCIDR: 10.96.0.0/16}, version: v1.33.4")
	s.edit("paused: false, version: v1.34.3")
	s.isReady()
	s.edit("network: {podCIDR: 10.244.0.0/16}, encryptSecrets: true")
	for spec, refusal := range map[string]string{
		"network: null": "serviceCIDR cannot change", "network: {plugin: none}": "plugin cannot change",
		"encryptSecrets: false": "encryptSecrets cannot change",
		"version: v1.33.9":      "downgraded", "version: v1.34.2": "downgraded",
	} {
		if err := s.tryPatch(s.object, "spec: {"+spec+"}"); !strings.Contains(fmt.Sprint(err), refusal) {
			t.Errorf("%s: %v, want %q", spec, err, refusal)
		}
	}
	// The rest is the engine's to find.
	s.edit("kubeadm: {kubeletConfiguration: {maxPod: 3}}")
	s.is("Failed", "InvalidSpec", "maxPod")
}
