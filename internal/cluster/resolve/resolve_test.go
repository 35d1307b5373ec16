package resolve

import (
	"fmt"
	"maps"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster/host"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
)

// declare reads a small valid Cluster, with the fields of text laid over its spec.
func declare(t *testing.T, text string) (*host.ResolvedSpec, error) {
	t.Helper()
	var c v1alpha1.Cluster
	const base = `{apiVersion: pando.dev/v1alpha1, kind: Cluster, metadata: {name: edge},
  spec: {version: v1.34.3, hosts: [{name: h1, address: 10.0.0.1, roles: [control-plane]}]}}`
	if err := yaml.UnmarshalStrict([]byte(base), &c); err != nil {
		t.Fatal(err)
	}
	if strings.HasPrefix(text, "hosts:") {
		c.Spec.Hosts = nil
	}
	if err := yaml.UnmarshalStrict([]byte(text), &c.Spec); err != nil {
		t.Fatal(err)
	}
	return Cluster(&c, nil)
}

func TestBadSpecs(t *testing.T) {
	const cp = "{name: h1, address: 10.0.0.1, roles: [control-plane]}"
	for text, want := range map[string]string{
		"version: 1.34.3": `spec.version: "1.34.3" is not a version`,
		"version: v1.32.9": "spec.version: v1.32.9 is not supported: " +
			"this release of Pando runs Kubernetes v1.33 to v1.37",
		"version: v1.38.0": "spec.version: v1.38.0 is not supported",

		"hosts: []": "spec.hosts: needs a host with the control-plane role",
		"hosts: [{name: h1, address: 10.0.0.1, roles: [control-plane], state: absent}]": "spec.hosts: needs a host",
		"hosts: [" + cp +
			", {name: h1, address: 10.0.0.2, roles: [worker]}]": "spec.hosts[1].name: h1 is listed twice",
		"hosts: [" + cp +
			", {name: h2, address: 10.0.0.1, roles: [worker]}]": "spec.hosts[1].address: 10.0.0.1 is listed twice",
		"hosts: [" + cp +
			", {name: 'H;2', address: h2, roles: [worker]}]": `spec.hosts[1].name: "H;2" is not a name`,
		"hosts: [" + cp + ", {name: h2, address: '-oProxyCommand=x', roles: [worker]}]": "spec.hosts[1].address: ",
		"hosts: [" + cp + ", {name: h2, address: 10.0.0.256, roles: [worker]}]":         "spec.hosts[1].address: ",
		"hosts: [" + cp +
			", {name: h2, address: h2, roles: [master]}]": `spec.hosts[1].roles[0]: "master" is not one of`,
		"hosts: [" + cp + ", {name: h2, address: h2, roles: [etcd]}]\n" +
			"etcd: {external: {endpoints: ['http://a:2379']}}": "spec.hosts[1].roles: " +
			"etcd does not go with an external",
		"hosts: [" + cp + ", {name: h2, address: h2, roles: [etcd]}]\nkubeadm: {clusterConfiguration: " +
			"{apiServer: {extraArgs: [{name: etcd-servers, value: x}]}}}": "spec.hosts[1].roles: " +
			"etcd does not go with the",
		"hosts: [" +
			cp + ", {name: h2, address: h2, roles: []}]": "spec.hosts[1].roles: needs",
		"hosts: [" + cp + ", {name: h2, address: h2, roles: [worker], state: gone}]": "spec.hosts[1].state: ",
		"hosts: [" +
			cp + ", {name: h2, address: h2, roles: [worker], labels: {a: 'b c'}}]": "spec.hosts[1].labels.a: value",
		"hosts: [" +
			cp + ", {name: h2, address: h2, roles: [worker], taints: [{key: a}]}]": "spec.hosts[1].taints[0].effect: ",

		"ssh: {port: 70000}":                    "spec.ssh.port: ",
		"network: {plugin: calico}":             "spec.network.plugin: ",
		"network: {podCIDR: 10.96.0.0/16}":      "overlaps serviceCIDR 10.96.0.0/12",
		"network: {podCIDR: 10.244.1.0/16}":     "did you mean 10.244.0.0/16?",
		"network: {podCIDR: 'fd00::/56'}":       "is not an IPv4 range",
		"network: {podCIDR: 10.244.0.0/25}":     "has room for the pods of 0 nodes",
		"controlPlaneEndpoint: {host: 0.0.0.0}": `spec.controlPlaneEndpoint.host: "0.0.0.0" is not an address that`,
		"controlPlaneEndpoint: {host: '::'}":    `spec.controlPlaneEndpoint.host: "::" is not an address that`,
		"etcd: {external: {endpoints: [etcd]}}": "spec.etcd.external.endpoints[0]: ",
		"registries: [{name: ../x}]":            "spec.registries[0].name: ",
		"proxy: {http: 'user:secret@proxy'}":    "spec.proxy.http: must be an http",
		"addons: [{name: a, url: 'https://a'}]": "spec.addons[0].sha256: ",

		"files: [{path: /etc/../x, content: x}]":                   "spec.files[0].path: ",
		"files: [{path: /x, content: x, mode: '4755'}]":            "spec.files[0].mode: ",
		"files: [{path: /etc/kubernetes/pki/ca.crt, content: x}]":  "writes /etc/kubernetes/pki/ca.crt itself",
		"files: [{path: /etc/containerd/config.toml, content: x}]": "writes /etc/containerd/config.toml itself",

		"kubeadm: {kubeletConfiguration: {maxPod: 3}}": "spec.kubeadm.kubeletConfiguration.maxPod: " +
			"KubeletConfiguration has no such field",
		"kubeadm: {kubeletConfiguration: {MaxPods: 3}}": "kubeletConfiguration.MaxPods: " +
			"KubeletConfiguration has no such field",
		"kubeadm: {kubeletConfiguration: {maxPods: many}}": "kubeletConfiguration.maxPods: " +
			"must be a number, not string",
		"kubeadm: {kubeletConfiguration: {syncFrequency: soon}}": "kubeletConfiguration.syncFrequency: " +
			"time: invalid duration",
		"kubeadm: {kubeletConfiguration: {cgroupDriver: cgroupfs}}": "cgroupDriver: cannot be",
		"kubeadm: {kubeletConfiguration: [a]}": "kubeletConfiguration: " +
			"must be a map",
		"kubeadm: {kubeProxyConfiguration: {conntrack: {maxPer: 0}}}": "" +
			"kubeProxyConfiguration.conntrack.maxPer: ",
		"kubeadm: {clusterConfiguration: {kubernetesVersion: v1.33.0}}": "set spec.version instead",
		"kubeadm: {clusterConfiguration: {apiVersion: kubeadm.k8s.io/v1beta3}}": "" +
			"must be kubeadm.k8s.io/v1beta4",
		"kubeadm: {clusterConfiguration: {apiServer: {extraArgs: {v: '2'}}}}": "" +
			"clusterConfiguration.apiServer.extraArgs: must be a list of {name, value}",
		"kubeadm: {clusterConfiguration: {apiServer: {extraArgs: [{name: v, valu: '2'}]}}}": "" +
			"apiServer.extraArgs[0].valu: ",
		"kubeadm: {clusterConfiguration: {apiServer: {extraArgs: [{name: secure-port, value: '1'}]}}}": "Pando sets " +
			"secure-port itself",
		"{network: {proxyMode: iptables}, kubeadm: {kubeProxyConfiguration: {mode: ipvs}}}": "" +
			"spec.network.proxyMode says otherwise",
	} {
		_, err := declare(t, text)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") ||
			strings.Contains(err.Error(), "secret") {
			t.Errorf("%s\n got %v\nwant %s, and nothing else", text, err, want)
		}
	}
}

func TestKubeadmConfiguration(t *testing.T) {
	b, err := declare(t, `
controlPlaneEndpoint: {host: api.example}
files: [{path: /etc/audit.yaml, content: x}]
kubeadm:
  clusterConfiguration: {apiServer: {certSANs: [Extra.example],
    extraArgs: [{name: audit-policy-file, value: /etc/audit.yaml}]}}
  kubeletConfiguration: {maxPods: 7}
  kubeProxyConfiguration: {conntrack: {maxPerCore: 0}}`)
	if err != nil {
		t.Fatal(err)
	}
	host, ip := &b.Spec.Hosts[0], netip.MustParseAddr("10.0.0.1")
	config := string(b.Kubeadm.Init(host, ip, netip.Addr{}, kubeadm.Tags{Etcd: "3.6.5-0", CoreDNS: "v1.12.1"}))
	for _, want := range []string{
		`"controlPlaneEndpoint":"api.example:6443"`, `"imageTag":"3.6.5-0"`, `"name":"encryption-provider-config"`,
		`"hostPath":"/etc/audit.yaml","mountPath":"/etc/audit.yaml","readOnly":true`,
		`{"apiVersion":"kubelet.config.k8s.io/v1beta1","cgroupDriver":"systemd",` +
			`"kind":"KubeletConfiguration","maxPods":7}`,
		`"conntrack":{"maxPerCore":0},"kind":"KubeProxyConfiguration","mode":"nftables"}`,
	} {
		if !strings.Contains(config, want) {
			t.Errorf("no %s in\n%s", want, config)
		}
	}
	if got := fmt.Sprint(host.CertSANs); got != "[10.0.0.1 extra.example]" || b.Spec.LocalProxy {
		t.Errorf("serving names %s, local proxy %t", got, b.Spec.LocalProxy)
	}
}

func TestTheExampleIsValid(t *testing.T) {
	data, err := os.ReadFile("../../../examples/cluster.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var c v1alpha1.Cluster
	if err := yaml.UnmarshalStrict(data, &c); err != nil {
		t.Fatal(err)
	}
	if _, err := Cluster(&c, nil); err != nil {
		t.Error(err)
	}
}

func TestWhatAChangeTouches(t *testing.T) {
	const audited = "kubeadm: {clusterConfiguration: {apiServer: {extraArgs: [{name: " +
		"audit-policy-file, value: /a}]}}}\n"
	for _, tt := range []struct{ from, to, want string }{
		{"", "network: {plugin: bridge, proxyMode: nftables}\nencryptSecrets: true\nkubeadm: " +
			"{kubeletConfiguration: {}}", ""},
		{"", "kubeadm: {clusterConfiguration: {apiServer: {certSANs: [a.example]}}}", ""},
		{"", "version: v1.34.4",
			"coredns etcd kube-apiserver kube-controller-manager kube-proxy kube-scheduler kubeadm-config kubelet"},
		{"etcd: {version: 3.6.5-0}", "etcd: {version: 3.6.5-0}\nversion: v1.34.4",
			"coredns kube-apiserver kube-controller-manager kube-proxy kube-scheduler kubeadm-config kubelet"},
		{"", "etcd: {version: 3.6.5-0}", "etcd kubeadm-config"},
		{"", "kubeadm: {clusterConfiguration: {scheduler: {extraArgs: [{name: profiling, value: ''}]}}}",
			"kube-scheduler kubeadm-config"},
		{"", "kubeadm: {kubeletConfiguration: {serializeImagePulls: false}}", "kubeadm-config kubelet"},
		{"", "kubeadm: {kubeProxyConfiguration: {conntrack: {maxPerCore: 0}}}", "kube-proxy"},
		{audited + "files: [{path: /a, content: x}]",
			audited + "files: [{path: /b, content: z}, {path: /a, content: z}]", "kube-apiserver"},
		{"", "encryptSecrets: false", "kube-apiserver kubeadm-config spec.encryptSecrets"},
		{"", "kubeadm: {clusterConfiguration: {etcd: {local: {dataDir: /data}}}}",
			"kubeadm-config spec.kubeadm.clusterConfiguration.etcd.local.dataDir"},
	} {
		from, fromErr := declare(t, tt.from)
		to, toErr := declare(t, tt.to)
		if fromErr != nil || toErr != nil {
			t.Fatal(fromErr, toErr)
		}
		var touched []string
		for component, settings := range to.Spec.Revisions {
			if !maps.Equal(settings, from.Spec.Revisions[component]) {
				touched = append(touched, string(component))
			}
		}
		for field, value := range to.Spec.Settings {
			if value != from.Spec.Settings[field] {
				touched = append(touched, field)
			}
		}
		if slices.Sort(touched); strings.Join(touched, " ") != tt.want {
			t.Errorf("%s\ntouches %q, want %s", tt.to, touched, tt.want)
		}
	}
}

func TestRevisionsHoldNoSecrets(t *testing.T) {
	b, err := declare(t, `
files: [{path: /a, content: hunter2}]
kubeadm:
  clusterConfiguration:
    apiServer:
      extraArgs: [{name: token-auth-file, value: /a}, {name: client-secret, value: hunter2},
        {name: x, value: "https://u:hunter2@x"}]
      extraEnvs: [{name: A, value: hunter2}]
  kubeletConfiguration: {staticPodURLHeader: {Authorization: [hunter2]}}`)
	if err != nil {
		t.Fatal(err)
	}
	if text := fmt.Sprint(b.Spec.Revisions); strings.Contains(text, "hunter2") ||
		!strings.Contains(text, "--token-auth-file:/a") {
		t.Error(text)
	}
}
