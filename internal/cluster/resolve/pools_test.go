package resolve

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/host"
)

const header = `apiVersion: pando.dev/v1alpha1
kind: Cluster
metadata: {name: edge}
spec:
  version: v1.37.3
`

const twoHosts = `  hosts:
  - {name: h1, address: 10.0.0.1, roles: [control-plane]}
  - {name: h2, address: 10.0.0.2, roles: [worker], pool: gpu, labels: {a: own}}
`

func resolveText(spec, hosts string, secrets Secrets) (*host.ResolvedSpec, error) {
	in := Input{File: Text{"cluster.yaml", []byte(header + spec)}, Secrets: secrets}
	if hosts != "" {
		in.Hosts = Text{"hosts.json", []byte(hosts)}
	}
	return in.Resolve(Cluster)
}

func TestAPoolChangesOnlyItsHosts(t *testing.T) {
	const shared = "  kubeadm: {kubeletConfiguration: {maxPods: 50, evictionHard: {memory.available: 1Gi}}}\n"
	without, err := resolveText(twoHosts+shared+"  pools: [{name: gpu}]", "", nil)
	if err != nil {
		t.Fatal(err)
	}
	with, err := resolveText(twoHosts+shared+`  pools:
  - name: gpu
    labels: {a: pool, b: pool}
    taints: [{key: gpu, effect: NoSchedule}]
    sysctls: {vm.max_map_count: 262144}
    kubeletConfiguration: {failSwapOn: false, evictionHard: {nodefs.available: 5%}}`, "", nil)
	if err != nil {
		t.Fatal(err)
	}
	for c, settings := range with.Spec.RevisionsOf(&with.Spec.Hosts[0]) {
		if !maps.Equal(settings, without.Spec.Revisions[c]) {
			t.Errorf("%s outside the pool has changed to %v", c, settings)
		}
	}
	if empty := without.Spec.Hosts[1].PoolKubelet; !maps.Equal(empty, without.Spec.Revisions[cluster.Kubelet]) {
		t.Errorf("an empty pool would restart its kubelets, for %v", empty)
	}
	h := with.Spec.Hosts[1]
	const want = "own pool [{gpu  NoSchedule}] true map[cgroupDriver:systemd evictionHard.memory.available:1Gi " +
		"evictionHard.nodefs.available:5% failSwapOn:false maxPods:50 version:v1.37.3]"
	if got := fmt.Sprintf("%s %s %v %t %v", h.Labels["a"], h.Labels["b"], h.Taints, h.AllowSwap,
		h.PoolKubelet); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestBadPoolsAreRefusedWithTheirLine(t *testing.T) {
	for pool, want := range map[string]string{
		"sysctls: {'vm.x = 1\\nkernel': 1}":               "is not a sysctl such as",
		"sysctls: {net.ipv4.ip_forward: 0}":               "must be 1",
		`sysctls: {vm.swappiness: "1\nkernel.panic = 1"}`: "needs a value on one line",
		"kernelModules: ['-r overlay']":                   "is not the name of a kernel module",
		"kubeletConfiguration: {maxPod: 3}":               "KubeletConfiguration has no such field",
		"kubeletConfiguration: {healthzPort: 1}":          "is the same on all nodes",
		"files: [{path: /etc/containerd/config.toml}]":    "writes /etc/containerd/config.toml itself",
		"files: [{path: /etc/audit.yaml}]": "kube-apiserver reads it on " +
			"every control plane",
		"files: [{path: /etc/containerd/conf.d/a.toml, content: '[x'}]": "line 1 of this file is not valid TOML",
		"files: [{path: /a, content: x, secretRef: {name: s}}]":         "content is set too",
	} {
		const flag = "  kubeadm: {clusterConfiguration: {apiServer: " +
			"{extraArgs: [{name: audit-policy-file, value: /etc/audit.yaml}]}}}\n"
		_, err := resolveText(twoHosts+flag+"  pools:\n  - name: gpu\n    "+pool, "", nil)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "cluster.yaml:12") {
			t.Errorf("%s: got %v, want %q at line 12", pool, err, want)
		}
	}
	if _, err := resolveText(twoHosts, "", nil); err == nil || !strings.Contains(err.Error(), `has no pool "gpu"`) {
		t.Errorf("a pool that does not exist: %v", err)
	}
}

func TestFilesAndLoginsFromSecrets(t *testing.T) {
	const spec = twoHosts + `  pools: [{name: gpu, files: [{path: /etc/license, secretRef: {name: one}}]}]
  files: [{path: /etc/tls.key, secretRef: {name: pair}}]
  registries: [{name: "r.example:5000", secretRef: {name: login}}, {name: docker.io, secretRef: {name: docker}}]`
	secrets := Secrets{
		"one":   {Files: map[string][]byte{"any": []byte("L")}},
		"pair":  {Files: map[string][]byte{"tls.crt": []byte("C"), "tls.key": []byte("K")}},
		"login": {Files: map[string][]byte{"username": []byte("me"), "password": []byte("p\"w\n")}},
		"docker": {Files: map[string][]byte{
			".dockerconfigjson": []byte(
				`{"auths":{"https://index.docker.io/v1/":{"auth":"YTpi"},"other":{"auth":"Yzpk"}}}`),
		}},
	}
	resolved, err := resolveText(spec, "", secrets)
	if err != nil || len(resolved.Spec.Rejected) > 0 {
		t.Fatal(err, resolved.Spec.Rejected)
	}
	const want = `LK{"auths":{"https://index.docker.io/v1/":{"username":"a","password":"b","auth":"YTpi"},` +
		`"r.example:5000":{"username":"me","password":"p\"w","auth":"bWU6cCJ3"}}}`
	declared := resolved.Declared
	if got := declared.Pools[0].Files[0].Content + declared.Files[0].Content + resolved.RegistryLogins; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}

	delete(secrets, "pair")
	delete(secrets, "docker")
	if resolved, err = resolveText(spec, "", secrets); err != nil {
		t.Fatalf("status and backups need no Secret: %v", err)
	}
	if got := fmt.Sprint(resolved.Spec.Rejected); !strings.Contains(got,
		"spec.files[0].secretRef: there is no Secret pair") ||
		resolved.RegistryLogins != "" || fmt.Sprint(resolved.UnknownFiles) != "[/etc/tls.key]" {
		t.Errorf("it is blocked by %s, with the unknown files %v", got, resolved.UnknownFiles)
	}
}

func TestHostsFromTerraform(t *testing.T) {
	const list = `[{"name":"h1","address":"10.0.0.1","roles":["control-plane"],"pool":null},
{"name":"h2","address":"10.0.0.2","roles":["worker"]}]`
	const byName = `{"h1":{"address":"10.0.0.1","roles":["control-plane"]},
"h2":{"address":"10.0.0.2","roles":["worker"]}}`
	whole := func(value string) string {
		return `{"token":{"sensitive":true,"type":"string","value":"hunter2"},` + "\r\n" +
			`"hosts":{"sensitive":false,"type":["tuple",[]],"value":` + value + `}}`
	}
	for _, text := range []string{list, byName, whole(list), "\ufeff" + whole(byName)} {
		resolved, err := resolveText("  hosts: [{name: h2, state: absent}]", text, nil)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		var got string
		for _, h := range resolved.Spec.Hosts {
			got += fmt.Sprintln(h.Name, h.Address, h.State, h.Worker)
		}
		if got != "h2 10.0.0.2 absent true\nh1 10.0.0.1 present false\n" {
			t.Errorf("%s gives\n%s", text, got)
		}
	}
	for text, want := range map[string]string{
		whole(strings.Replace(list, "10.0.0.2", "", 1)):       `hosts.json:3`,
		whole(strings.Replace(list, `"pool"`, `"zone"`, 1)):   `host "h1": zone is an unknown field`,
		whole(strings.Replace(list, "h2", "h1", 1)):           `"h1" is listed twice`,
		strings.Replace(whole(list), `"hosts"`, `"nodes"`, 1): `no output named hosts, only ["nodes" "token"]`,
		whole(`"10.0.0.1"`): "must be a list, or a map by name",
		"{}":                "lists no hosts",
	} {
		_, err := resolveText("", text, nil)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
