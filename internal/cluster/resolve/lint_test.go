package resolve

import (
	"fmt"
	"strings"
	"testing"
)

// lintText returns what `cluster validate` says of a spec: its errors, or else its notes.
func lintText(spec string) (refusal, notes string) {
	if !strings.Contains(spec, "hosts:") {
		spec += "\n  hosts: [{name: h1, address: 10.0.0.1, roles: [control-plane], pool: p}]"
	}
	if !strings.Contains(spec, "pools:") {
		spec += "\n  pools: [{name: p}]"
	}
	resolved, err := Input{File: Text{"cluster.yaml", []byte(header + "  " + spec)}}.Resolve(Lint)
	if err != nil {
		return err.Error(), ""
	}
	return "", fmt.Sprint(resolved.Spec.Warnings)
}

func apiFlags(flags ...string) string {
	for i, flag := range flags {
		name, value, _ := strings.Cut(flag, "=")
		flags[i] = fmt.Sprintf("{name: %s, value: %q}", name, value)
	}
	return "kubeadm: {clusterConfiguration: {apiServer: {extraArgs: [" + strings.Join(flags, ", ") + "]}}}"
}

func poolWith(fields string) string { return "pools: [{name: p, " + fields + "}]" }

func hostWith(fields string) string {
	return "hosts: [{name: h1, roles: [control-plane], " + fields + "}]"
}

func TestWhatCannotWorkIsRefusedWithItsLine(t *testing.T) {
	const noProxy = "kubeadm: {clusterConfiguration: {proxy: {disabled: true}}}"
	const internal = "address: 192.0.2.1, internalAddress: "
	for _, test := range [][2]string{
		{hostWith("address: 10.0.0.1") + "\n  network: {apiAddress: 10.0.0.1}", "is in spec.network.apiAddress"},
		{hostWith(internal+"10.0.0.9") + "\n  network: {loadBalancer: {addresses: [10.0.0.8/29]}}", "loadBalancer"},
		{hostWith("address: 10.244.0.5"), "is in spec.network.podCIDR"},
		{hostWith(internal + `"fd00::1"`), "must be IPv4"},
		{hostWith(internal + "a}, {name: h2, roles: [worker], address: b, internalAddress: a"), "a is listed twice"},
		{hostWith("address: a}, {name: w1, state: absent"), "needs the address that it had"},
		{hostWith(`address: "ops:hunter 22@host"`), `"(hidden)@host" is not an IP address`},
		{`registries: [{name: "https://robot:hunter22@host", secretRef: {name: a}}]`, "is not a registry"},
		{noProxy + "\n  network: {apiAddress: 10.0.0.9}", "needs kube-proxy"},

		{apiFlags("oidc-issuer-url=http://a", "oidc-client-id=k"), "must start with https://"},
		{apiFlags("oidc-issuer-url=https://a"), "must be set together"},
		{apiFlags("authentication-config=/a", "oidc-client-id=k"), "does not go with the oidc-* flags"},
		{"files: [{path: /ca, roles: [worker]}]\n  " + apiFlags("oidc-ca-file=/ca"), "needs control-plane"},
		{"kubeadm: {clusterConfiguration: {etcd: {local: {extraArgs: [{name: quota-backend-bytes, value: 8Gi}]}}}}",
			"must be a number of bytes"},

		{poolWith("sysctls: {net/ipv4/conf/all/forwarding: 0}"), "must be 1"},
		{poolWith("sysctls: {net.ipv6.conf.all.disable_ipv6: 1}") + "\n  network: {" + dualStack + "}", "must be 0"},
		{poolWith("kubeletConfiguration: {systemReserved: {memory: 1GB}}"), `"1GB" is not a quantity`},
		{poolWith("kubeletConfiguration: {evictionHard: {nodefs.available: 5GB}}"), `"5GB" is not a quantity`},
		{poolWith("kubeletConfiguration: {cpuManagerPolicy: Static}"), `"Static" is not one of`},
		{"kubeadm: {kubeletConfiguration: {maxPods: -1}}", "cannot be negative"},
		{poolWith("files: [{path: /etc/cni/net.d/10-pando.conflist}]"), "Pando or kubeadm writes"},
		{poolWith("files: [{path: /etc/containerd/conf.d/nvidia.conf}]"), "only the files there that end in .toml"},
		{poolWith(`files: [{path: /etc/containerd/conf.d/a.toml, content: 'version = "3"'}]`), "version must be"},
	} {
		got, _ := lintText(test[0])
		if !strings.HasPrefix(got, "cluster.yaml:6") || !strings.Contains(got, test[1]) ||
			strings.Contains(got, "hunter") {
			t.Errorf("%s\ngives %q, want %q on line 6", test[0], got, test[1])
		}
	}
}

func TestWhatMayBeAMistakeGetsANote(t *testing.T) {
	for _, test := range [][2]string{
		{apiFlags("audit-log-path=/var/log/a.log", "audit-policy-file=/p"), "stays inside the container"},
		{apiFlags("audit-log-path=-"), "nothing is logged"},
		{apiFlags("kubelet-certificate-authority=/ca"), "set spec.signKubeletCertificates"},
		{"kubeadm: {clusterConfiguration: {proxy: {disabled: true}}}", "no Service will work"},
		{"controlPlaneEndpoint: {host: 10.96.0.1, port: 443}", "in the range of the cluster's Services"},
		{poolWith("kubeletConfiguration: {maxPods: 300}"), "addresses for only 253 pods"},
		{poolWith("files: [{path: /a, roles: [worker]}]"), "no host of the pool has"},
		{"files: [{path: /etc/containerd/conf.d/ca.crt}]", "only the files there that end in .toml"},

		{apiFlags("kubelet-certificate-authority=/ca") + "\n  signKubeletCertificates: true", "[]"},
		{hostWith("address: 10.244.0.5, internalAddress: 10.0.0.1"), "[]"},
		{poolWith("sysctls: {net.ipv6.conf.all.disable_ipv6: 1, kernel.shmmax: 68719476736}"), "[]"},
		{poolWith("kubeletConfiguration: {evictionHard: {nodefs.available: 5%, memory.available: null}}"), "[]"},
	} {
		if refusal, notes := lintText(test[0]); !strings.Contains(notes, test[1]) {
			t.Errorf("%s\ngives %q and %q, want %q", test[0], refusal, notes, test[1])
		}
	}
}

func TestErrorsInAListOfHostsNameTheHostAndTheField(t *testing.T) {
	const first = `{"h1": {"address": "10.0.0.1", "roles": ["control-plane"],` + "\n"
	for text, want := range map[string]string{
		first + `"internal_address": "a"}}`: `hosts.json:2: host "h1": internal_address is an unknown field; did you`,
		first + `"Pool": "a"}}`:             `hosts.json:2: host "h1": Pool is an unknown field; did you mean "pool"`,
		first + `"type": "cx22"}}`:          `host "h1": type is an unknown field`,
		`{"w1": {"roles": "worker"}}`:       `host "w1": roles must be a list`,
		`["10.0.0.1"]`:                      "host 1 must be a map such as",
		`{"w1": "10.0.0.1"}`:                `host "w1" must be a map such as`,
		"hosts = {\n  \"a\" = {}\n}":        "terraform output -json",
		"{\n  \"a\" = {}\n}":                "terraform output -json",
	} {
		if _, err := resolveText("", text, nil); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s\ngives %v, want %q", text, err, want)
		}
	}
	resolved, err := resolveText("", first+`"ssh": {"user": "ops", "port": "2222"}}}`, nil)
	if err != nil || resolved.Declared.Hosts[0].SSH.Port != 2222 {
		t.Errorf("a port as text, as tomap makes it: %v", err)
	}
}
