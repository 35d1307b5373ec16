package host

import (
	"encoding/base64"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
)

func TestSetupSortsPandosFilesByTheirField(t *testing.T) {
	var c v1alpha1.Cluster
	err := yaml.UnmarshalStrict([]byte(`spec:
  version: v1.37.3
  proxy: {http: "http://proxy.example"}
  registries: [{name: docker.io, ca: CA, mirrors: ["https://mirror.example"], secretRef: {name: login}}]
  files:
  - {path: /etc/a b, content: "", mode: "0644"}
  - {path: /etc/containerd/certs.d/own.example/hosts.toml, content: mine}
  - {path: /etc/systemd/system/kubelet.service.d/own.conf, content: hush, secretRef: {name: s}}
  pools: [{name: p, sysctls: {net.ipv4.tcp_rmem: 1 2 3}, kernelModules: [dummy, wireguard]}]
`), &c)
	if err != nil {
		t.Fatal(err)
	}
	config, _ := kubeadm.New(&c)
	rs := &ResolvedSpec{
		Declared: c.Spec, Kubeadm: config, RegistryLogins: "logins", Spec: cluster.Spec{Bridge: true, LocalProxy: true},
	}
	node := &Node{ResolvedSpec: rs, Host: &cluster.Host{Pool: "p"}}
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	r := report{"mark": {encode(`{"format": 1, "cluster": "c", "phase": "joined"}`)}, "inline": node.inlineEntries()}
	r["content"] = []string{"644 =" + encode("theirs") + " /etc/containerd/certs.d/other.example/hosts.toml"}
	for _, f := range rs.possibleFiles(node.Host) {
		r["owned"] = append(r["owned"], f.path)
		r["content"] = append(r["content"], fmt.Sprintf("%o =%s %s", f.permissions(), encode(f.content), f.path))
	}

	s, err := parseSetup(r)
	if err != nil {
		t.Fatal(err)
	}
	want := []SetupFile{
		{"/etc/a b", "0644", "", true, true},
		{"/etc/containerd/certs.d/own.example/hosts.toml", "0600", "mine", true, true},
		{"/etc/systemd/system/kubelet.service.d/own.conf", "0600", "hush", true, false},
	}
	if !reflect.DeepEqual(s.Files, want) {
		t.Errorf("the files are %+v", s.Files)
	}
	if len(s.Registries) != 1 || s.Registries[0].CA != "CA" ||
		!strings.Contains(s.Registries[0].Hosts, "mirror.example") {
		t.Errorf("the registries are %+v", s.Registries)
	}
	if got := fmt.Sprintf("%v %v %s", s.Sysctls, s.KernelModules, s.RegistryLogins); got !=
		"map[net.ipv4.tcp_rmem:1 2 3] [dummy wireguard] logins" {
		t.Error(got)
	}
}

func TestSetupFindsTheAPIServersAndTheProxy(t *testing.T) {
	s, err := parseSetup(report{
		"server": {
			"    server: https://127.0.0.1:7443", "    server 192.0.2.1:6443;", "  server cp2 192.0.2.2:6443 check",
			"    server: https://192.0.2.1:6443", "    server: https://api.example:6443", "  server {",
		},
		"environment": {"https_proxy=http://lower", "HTTPS_PROXY=http://upper", "no_proxy=a, b"},
	})
	if got := fmt.Sprint(s.APIServers, s.Proxy); err != nil || got != "[192.0.2.1 192.0.2.2] { http://upper [a b]}" {
		t.Error(got, err)
	}
	newer := base64.StdEncoding.EncodeToString([]byte(`{"format": 99}`))
	if _, err := parseSetup(report{"mark": {newer}}); err == nil || !strings.Contains(err.Error(), "a newer Pando") {
		t.Errorf("a newer record gives %v", err)
	}
}
