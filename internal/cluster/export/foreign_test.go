package export

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/host"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
)

// manifest returns a static pod with flags, and with /etc/kubernetes/extra mounted at /extra.
func manifest(flags ...string) []byte {
	return fmt.Appendf(nil, `spec:
  containers:
  - command: %s
    volumeMounts: [{name: extra, mountPath: /extra, readOnly: true}, {name: pki, mountPath: /etc/kubernetes/pki}]
  volumes:
  - {name: extra, hostPath: {path: /etc/kubernetes/extra, type: Directory}}
  - {name: pki, hostPath: {path: /etc/kubernetes/pki}}
`, encode(append([]string{"program"}, flags...)))
}

// foreignCluster has two control planes and a worker, as plain kubeadm makes them.
func foreignCluster(config string) (Found, cluster.State) {
	found := Found{Objects: Objects{HasCoreDNS: true, KubeadmConfig: merged(kubeadmDefaults, `{clusterName: kubernetes,
  kubernetesVersion: v1.35.12, certificatesDir: /etc/kubernetes/pki, etcd: {local: {dataDir: /var/lib/etcd}},
  networking: {serviceSubnet: 10.96.0.0/12}}`, config)}}
	state := cluster.State{
		Available: true, Hosts: map[string]cluster.HostState{},
		Revisions: cluster.Revisions{cluster.KubeProxy: {"mode": "iptables", "version": "v1.35.12"}},
	}
	for i, name := range []string{"cp1", "cp2", "w1"} {
		ip := netip.AddrFrom4([4]byte{192, 0, 2, byte(i + 1)})
		h := Host{Name: name, Address: ip.String(), Node: cluster.Node{
			IP: ip, Version: "v1.35.12", Labels: map[string]string{"kubernetes.io/hostname": name},
		}}
		if h.Node.ControlPlane = i < 2; h.Node.ControlPlane {
			h.Node.Labels[cluster.ControlPlaneRole] = ""
			h.Node.Taints = []v1alpha1.Taint{{Key: cluster.ControlPlaneRole, Effect: "NoSchedule"}}
			h.Foreign.Manifests = map[cluster.Component][]byte{cluster.APIServer: manifest()}
		}
		h.Setup.IPs = []netip.Addr{ip}
		found.Hosts = append(found.Hosts, h)
		state.Hosts[name] = cluster.HostState{Revisions: cluster.Revisions{
			cluster.Kubelet: {"version": "v1.35.12", "cgroupDriver": "systemd"}, cluster.APIServer: {},
		}}
	}
	return found, state
}

func checkSpec(t *testing.T, result *Result, want string) {
	t.Helper()
	if got, want := merged(string(encode(result.Cluster.Spec))), merged(want); string(got) != string(want) {
		t.Errorf("the spec is\n%s\nwant\n%s", got, want)
	}
}

func TestKubeadmClusterWithManualEdits(t *testing.T) {
	found, state := foreignCluster(`apiServer: {extraArgs: [{name: removed, value: "1"}]}`)
	for i, h := range found.Hosts[:2] {
		h.Foreign.Manifests[cluster.APIServer] = manifest("--audit-policy-file", "/extra/audit.yaml", "--alone=1",
			"--audit-log-path=/extra/log", "--token-auth-file=/extra/tokens",
			"--client-ca-file=/etc/kubernetes/pki/ca.crt")
		state.Hosts[h.Name].Revisions[cluster.APIServer] = cluster.Settings{
			"--audit-policy-file": "/extra/audit.yaml", "volume extra": "/etc/kubernetes/extra",
			"--alone": fmt.Sprint(i),
		}
		found.Hosts[i].Setup.Files = []host.SetupFile{
			{Path: "/etc/kubernetes/extra/audit.yaml", Mode: "0644",
				Content: "apiVersion: audit.k8s.io/v1\nkind: Policy"},
			{Path: "/etc/kubernetes/extra/tokens", Mode: "0644", Content: "hush,admin,1"},
		}
	}
	if got := fmt.Sprint(FilesToRead(&found.Hosts[0].Foreign)); got !=
		"[/etc/containerd/cri-base.json /etc/kubernetes/extra/audit.yaml /etc/kubernetes/extra/tokens]" {
		t.Errorf("it would read %s", got)
	}
	found.Hosts[1].Foreign.Manifests[cluster.Scheduler] = manifest("--some-api-key=hush-by-hand")
	found.Hosts[1].Node.Taints = []v1alpha1.Taint{{Key: "node.kubernetes.io/unschedulable", Effect: "NoSchedule"}}
	found.Hosts[2].Node.Labels["feature.node.kubernetes.io/cpu"], found.Hosts[2].Node.Labels["disk"] = "true", "ssd"
	kubelet := state.Hosts["w1"].Revisions[cluster.Kubelet]
	kubelet["maxPods"], kubelet["resolvConf"], kubelet["noSuchField"] = "30", "/etc/other", "1"
	found.Hosts = append(found.Hosts,
		Host{Name: "w2", Address: "w2", Node: cluster.Node{Version: "v1.35.12"}, Error: "down"})

	result := must(Convert(found, state))
	checkSpec(t, result, `
version: v1.35.12
hosts:
- {name: cp1, address: 192.0.2.1, roles: [control-plane]}
- {name: cp2, address: 192.0.2.2, roles: [control-plane, worker]}
- {name: w1, address: 192.0.2.3, roles: [worker], pool: ssd}
- {name: w2, address: w2, roles: [worker]}
pools: [{name: ssd, labels: {disk: ssd}, kubeletConfiguration: {maxPods: 30}}]
network: {plugin: none, proxyMode: iptables}
controlPlaneEndpoint: {host: 192.0.2.1}
encryptSecrets: false
files:
- path: /etc/kubernetes/extra/audit.yaml
  content: "apiVersion: audit.k8s.io/v1\nkind: Policy"
  mode: "0644"
  roles: [control-plane]
kubeadm:
  clusterConfiguration:
    apiServer:
      extraArgs: [{name: audit-policy-file, value: /extra/audit.yaml}]
      extraVolumes:
      - {name: extra, hostPath: /etc/kubernetes/extra, mountPath: /extra, readOnly: true, pathType: Directory}
`)
	result.AddPlan(cluster.Plan{Steps: []cluster.Step{
		{Action: cluster.UpdateControlPlane,
			Changes: []string{"kube-scheduler: --some-api-key: hush-by-hand -> (unset)"}},
	}})
	if omitted := fmt.Sprint(result.Omitted); strings.Contains(omitted, "hush") {
		t.Errorf("a secret is in %s", omitted)
	}
	contains(t, fmt.Sprint(result.Omitted), "w2: its own settings are missing, since it was not read: down",
		"/etc/kubernetes/extra/tokens may be secret", "w1: kubelet: noSuchField",
		"resolvConf: is the same on all nodes")
}

func TestKubesprayCluster(t *testing.T) {
	found, state := foreignCluster(`
clusterName: cluster.local
certificatesDir: /etc/kubernetes/ssl
controlPlaneEndpoint: 192.0.2.1:6443
networking: {podSubnet: 10.233.64.0/18, serviceSubnet: 10.233.0.0/18}
dns: {imageTag: v1.12.4}
etcd: {local: null, external: {endpoints: ["https://192.0.2.9:2379"]}}
apiServer:
  extraArgs:
  - {name: service-cluster-ip-range, value: 10.233.0.0/18}
  - {name: encryption-provider-config, value: /etc/kubernetes/ssl/secrets_encryption.yaml}
  - {name: oidc-ca-file, value: /etc/kubernetes/ssl/oidc.pem}`)
	state.Revisions[cluster.KubeProxy][cluster.PreviousEndpointKey] = "127.0.0.1:6443"
	const dropIn = "version = 3\n"
	for i := range found.Hosts {
		h := &found.Hosts[i]
		h.Foreign = host.Foreign{Kubespray: true, LocalhostProxy: i == 2, ContainerdDropIn: dropIn}
		observed := state.Hosts[h.Name]
		observed.Revisions[cluster.Kubelet]["clusterDNS"] = `["169.254.25.10"]`
		observed.KubeletFlags = []string{"node-ip", "register-with-taints", "v"}
		observed.CertSANs = []string{"cp1", "cp2", "localhost"}
		state.Hosts[h.Name] = observed
	}
	found.Hosts[0].Foreign.Manifests = map[cluster.Component][]byte{cluster.APIServer: manifest(
		"--etcd-cafile=/etc/ssl/etcd/ssl/ca.pem", "--etcd-servers=https://192.0.2.9:2379,https://192.0.2.1:2379")}
	nodes := map[string]cluster.Node{"cp1": found.Hosts[0].Node}
	member := must(Locate(nodes, nil, found.Hosts[0], found.Hosts[0]))[1]
	member.Foreign.Etcd = &kubeadm.EtcdService{
		Version: "3.6.10", DataDir: "/var/lib/etcd", Flags: map[string]string{"election-timeout": "5000"},
	}
	found.Hosts[0].Foreign.Manifests, found.Hosts = nil, append(found.Hosts, member)

	result := must(Convert(found, state))
	checkSpec(t, result, `
version: v1.35.12
hosts:
- {name: cp1, address: 192.0.2.1, roles: [control-plane]}
- {name: cp2, address: 192.0.2.2, roles: [control-plane]}
- {name: etcd-192-0-2-9, address: 192.0.2.9, roles: [etcd]}
- {name: w1, address: 192.0.2.3, roles: [worker]}
network: {plugin: none, proxyMode: iptables, podCIDR: 10.233.64.0/18, serviceCIDR: 10.233.0.0/18}
localhostAPI: true
etcd: {version: 3.6.10-0}
files: [{path: /etc/containerd/conf.d/kubespray.toml, content: "version = 3\n", mode: "0640"}]
kubeadm:
  kubeletConfiguration: {clusterDNS: [169.254.25.10]}
  clusterConfiguration:
    apiServer:
      certSANs: [cp1, cp2, localhost]
      extraArgs: [{name: oidc-ca-file, value: /etc/kubernetes/pki/oidc.pem}]
    dns: {disabled: true}
    etcd: {local: {extraArgs: [{name: election-timeout, value: "5000"}]}}
`)
	result.AddPlan(cluster.Plan{
		Blockers: []cluster.Problem{{Host: "w1", Reason: "it runs Docker"}},
		Steps: []cluster.Step{
			{Action: cluster.Adopt, Host: "w1", Changes: []string{"containerd: x goes back to its default"}},
			{Action: cluster.UpdateControlPlane, Changes: []string{
				"kube-apiserver: --etcd-cafile: a -> b", "kube-apiserver: manifest: not kubeadm's -> (unset)",
				"kube-apiserver: volume etcd-certs-0: /etc/ssl/etcd/ssl -> (unset)",
			}},
			{Action: cluster.ConvertEtcd, Host: "cp2", Changes: []string{"etcd: --max-wals: 9 -> (unset)"}},
			{Action: cluster.RollOut, Changes: []string{"kube-proxy: leaves the endpoint 127.0.0.1:6443"}},
		},
	})
	omitted := fmt.Sprint(result.Omitted)
	contains(t, omitted, "cp1, cp2, w1: the kubelet's flag --v stays", "DNS is not kubeadm's",
		"w1: a plan is refused: it runs Docker", "w1: a plan changes this: containerd: x",
		"cp2: a plan changes this: etcd: --max-wals")
	if strings.Contains(omitted, "kube-") || strings.Contains(omitted, "node-ip") ||
		strings.Contains(omitted, "taints") {
		t.Errorf("it lists what every adoption does: %s", omitted)
	}
}

func TestKubesprayKeepsLocalhostForLaterWorkers(t *testing.T) {
	found, state := foreignCluster("{}")
	found.Hosts = found.Hosts[:2]
	for i := range found.Hosts {
		found.Hosts[i].Foreign.Kubespray = true
	}
	if !must(Convert(found, state)).Cluster.Spec.LocalhostAPI {
		t.Error("a new worker would have no API on localhost")
	}
}

func TestLocate(t *testing.T) {
	found, _ := foreignCluster("{}")
	controlPlane, nodes := found.Hosts[0], map[string]cluster.Node{
		"cp1": found.Hosts[0].Node, "w1": found.Hosts[2].Node,
	}
	controlPlane.Foreign.Manifests[cluster.APIServer] = manifest("--etcd-servers=https://192.0.2.9:2379")
	external := map[string]string{"cp1": "198.51.100.1", "w1": "198.51.100.3"}
	for entry, want := range map[string]string{"192.0.2.1": "192.0.2.3", "198.51.100.1": "198.51.100.3"} {
		if hosts := must(Locate(nodes, external, controlPlane, Host{Address: entry})); len(hosts) != 2 ||
			hosts[1].Address != want {
			t.Errorf("from %s it finds %+v", entry, hosts)
		}
	}
	if _, err := Locate(nodes, nil, found.Hosts[1], controlPlane); err == nil {
		t.Error("it takes a control plane that is no Node")
	}
}

func TestRegistries(t *testing.T) {
	const folder, mirror = "/etc/containerd/certs.d/quay.io", "[host.'https://b.example']\n"
	for hosts, want := range map[string]string{
		"server = 'https://quay.io'\n" + mirror + "skip_verify = false\n[host.'https://a.example/v2/q']\n" +
			"override_path = true": `{"name":"quay.io","mirrors":["https://b.example","https://a.example/v2/q"]}`,
		"ca = '" + folder + "/ca.crt'\n[host]":                     `{"name":"quay.io","ca":"PEM"}`,
		"server = 'https://other.example'":                         "sets server",
		mirror + "skip_verify = true":                              "sets skip_verify",
		mirror + "capabilities = ['pull']":                         "limits a mirror's capabilities",
		mirror + "ca = '/etc/other.crt'":                           "names a CA in another file than ca.crt",
		mirror + "[host.'https://b.example'.header]\nkey = 'hush'": "sets header",
		"[host.'https://u:hush@b.example']": "has a login, " +
			"or values that spec.registries has no place for",
	} {
		registry, got := parseRegistry(host.SetupRegistry{Name: "quay.io", Folder: folder, Hosts: hosts, CA: "PEM"})
		if got == "" {
			got = string(encode(registry))
		}
		if got != want {
			t.Errorf("%s\ngives %s, want %s", hosts, got, want)
		}
	}
}
