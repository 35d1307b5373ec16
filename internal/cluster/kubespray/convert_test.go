package kubespray

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/pando-k8s/pando/internal/cluster/kubespray/ansible"
	"github.com/pando-k8s/pando/internal/testing/inventorytest"
)

func convert(t *testing.T, path string, options Options) *Result {
	t.Helper()
	inv, err := ansible.Load(ansible.Input{Path: path})
	if err != nil {
		t.Fatal(err)
	}
	result, err := Convert(inv, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// wantSpec compares the fields of the spec that want names.
func wantSpec(t *testing.T, result *Result, want string) {
	t.Helper()
	var wanted, got map[string]any
	data, _ := json.Marshal(result.Cluster.Spec)
	if err := json.Unmarshal(data, &got); err != nil {
		t.Fatal(err)
	}
	if err := yaml.Unmarshal([]byte(want), &wanted); err != nil {
		t.Fatal(err)
	}
	for field := range wanted {
		if diff := cmp.Diff(wanted[field], got[field]); diff != "" {
			t.Errorf("spec.%s (-want +got):\n%s", field, diff)
		}
	}
}

// wantNotes compares all the notes of a class that have a place with how they should start.
func wantNotes(t *testing.T, result *Result, class Class, want string) {
	t.Helper()
	var got []string
	wanted := strings.FieldsFunc(want, func(r rune) bool { return r == '\n' })
	for _, note := range result.Notes {
		if note.Class == class && note.At.File != "" {
			line := fmt.Sprintf("%s %s %s", filepath.Base(note.At.String()), note.Subject, note.Reason)
			if i := slices.IndexFunc(wanted, func(start string) bool {
				return strings.HasPrefix(line, start)
			}); i >= 0 {
				line = wanted[i]
			}
			got = append(got, line)
		}
	}
	if diff := cmp.Diff(strings.Join(wanted, "\n"), strings.Join(got, "\n")); diff != "" {
		t.Errorf("notes (-want +got):\n%s", diff)
	}
}

func hasCheck(result *Result, start string) bool {
	return slices.ContainsFunc(result.Notes, func(n Note) bool {
		return n.Class == Check && strings.HasPrefix(n.Subject+" "+n.Reason, start)
	})
}

// oneHost is an inventory whose group_vars follow.
const oneHost = "[kube_control_plane]\nh\n-- group_vars/k8s_cluster.yml --\n"

func TestConvert(t *testing.T) {
	for name, test := range map[string]struct{ files, spec, dropped, check string }{
		"hosts": {files: `
[kube-master]
m1 ansible_ssh_host=192.0.2.1 ansible_host=192.0.2.9 ip=198.51.100.1 access_ip=198.51.100.1
m2:2222 ip=m2 access_ip=203.0.113.2
[kube-node]
m2
Big_One ansible_host=192.0.2.3 node_labels="{'disk': 'ssd', 'gpu': True, 'a b': 1}" ` +
			`node_taints="['gpu=a:NoSchedule', 'b:Never']"
big-one ansible_host="{{ nowhere }}" ansible_port=none
twin ansible_host=192.0.2.1
[etcd]
m1
e1 etcd_member_name=one
[bastion]
jump ansible_host=192.0.2.254 ansible_user=gate ansible_port=22
[other]
printer
[all:vars]
ansible_user=ops`,
			spec: `
ssh: {user: ops, bastion: {address: 192.0.2.254, user: gate, port: 22}}
hosts:
- {name: m1, address: 192.0.2.1, internalAddress: 198.51.100.1, roles: [control-plane]}
- {name: m2, address: m2, ssh: {port: 2222}, roles: [control-plane, worker]}
- {name: big-one-2, address: 192.0.2.3, roles: [worker], labels: {disk: ssd, gpu: "True"},
  taints: [{key: gpu, value: a, effect: NoSchedule}]}
- {name: big-one, address: big-one, roles: [worker]}`,
			dropped: `
hosts.ini:2 ansible_host is overridden by ansible_ssh_host at hosts.ini:2
hosts.ini:3 access_ip is not the host's own address
hosts.ini:6 node_labels["a b"] is refused
hosts.ini:6 node_taints[1] is refused
hosts.ini:7 ansible_host has Jinja
hosts.ini:7 ansible_port is not a port
hosts.ini:8 host twin has the address and port of m1
hosts.ini:11 etcd_member_name takes effect on no host
hosts.ini:11 host e1 is a separate etcd host
hosts.ini:15 host printer is in neither`,
			check: `
hosts.ini:3 host m2 is not in the group etcd
hosts.ini:6 host Big_One is named big-one-2
hosts.ini:7 host big-one has no address`},

		"settings": {files: oneHost + `kube_version: 1.33.4
cluster_name: prod.example
dns_domain: "{{ cluster_name }}"
kube_network_plugin: cni
kube_service_addresses: 10.233.64.0/18
kube_pods_subnet: 10.233.0.1/18
kube_proxy_mode: iptables
kube_encrypt_secret_data: yes
loadbalancer_apiserver: {address: 192.0.2.100, port: "8443"}
apiserver_loadbalancer_domain_name: api.example.com
supplementary_addresses_in_ssl_keys: [192.0.2.101, "{{ nowhere }}"]
kube_feature_gates: [A=true]
kube_scheduler_feature_gates: [B=False]
event_ttl_duration: 2h
kube_kubeadm_apiserver_extra_args:
  event-ttl: 3h
  profiling: false
  secure-port: 1
  audit-policy-file: /etc/audit.yaml
apiserver_extra_volumes: [{name: v, hostPath: /a, mountPath: /b, writable: true}]
kubelet_max_pods: "{{ pods }}"
pods: 200
kube_cpu_reserved: 1
kubelet_config_extra_args: {serializeImagePulls: no, noSuchField: 1}
kube_proxy_strict_arp: true
http_proxy: http://proxy.example.com:3128
no_proxy: a.example, b.example
containerd_registries_mirrors:
- prefix: docker.io
  mirrors:
  - {host: "https://mirror.example.com", capabilities: [pull, resolve], skip_verify: true}`,
			spec: `
version: v1.33.4
network: {plugin: none, podCIDR: 10.233.0.0/18, serviceCIDR: 10.233.64.0/18, proxyMode: iptables}
encryptSecrets: true
controlPlaneEndpoint: {host: 192.0.2.100, port: 8443}
proxy: {http: "http://proxy.example.com:3128", noProxy: [a.example, b.example]}
registries: [{name: docker.io, mirrors: ["https://mirror.example.com"]}]
kubeadm:
  clusterConfiguration:
    networking: {dnsDomain: prod.example}
    apiServer:
      certSANs: [api.example.com, 192.0.2.101]
      extraVolumes: [{name: v, hostPath: /a, mountPath: /b, readOnly: false}]
      extraArgs:
      - {name: feature-gates, value: A=true}
      - {name: event-ttl, value: 3h}
      - {name: profiling, value: "false"}
      - {name: audit-policy-file, value: /etc/audit.yaml}
    controllerManager: {extraArgs: [{name: feature-gates, value: A=true}]}
    scheduler: {extraArgs: [{name: feature-gates, value: B=False}]}
  kubeletConfiguration: {maxPods: 200, kubeReserved: {cpu: "1"}, featureGates: {A: true}, serializeImagePulls: false}
  kubeProxyConfiguration: {featureGates: {A: true}, ipvs: {strictARP: true}}`,
			dropped: `
k8s_cluster.yml:11 supplementary_addresses_in_ssl_keys[1] has Jinja
k8s_cluster.yml:18 kube_kubeadm_apiserver_extra_args.secure-port is refused
k8s_cluster.yml:22 pods is carried over only as a part of kubelet_max_pods
k8s_cluster.yml:24 kubelet_config_extra_args.noSuchField is refused
k8s_cluster.yml:31 containerd_registries_mirrors.mirrors.skip_verify has no counterpart`,
			check: `
k8s_cluster.yml:10 apiserver_loadbalancer_domain_name is only in the API servers' certificates
k8s_cluster.yml:19 kube_kubeadm_apiserver_extra_args.audit-policy-file names a path`},

		"what takes no effect": {files: `
[kube_control_plane]
h
[kube_node]
w kubelet_max_pods=50 kube_proxy_mode=nftables
[all:vars]
kube_pods_subnet=10.1.0.0/16
-- group_vars/all.yml --
kube_pods_subnet: 10.2.0.0/16
kube_pods_subnet: "{{ a | ipsubnet(1) }}"
my_own: 1
kube_oidc_auth: true
kube_oidc_client_id: k
-- group_vars/all.yaml --
-- group_vars/kube_nodes.yml --
-- host_vars/h/vault.yml --
$ANSIBLE_VAULT;1.1;AES256
-- patches/etcd.yaml --
-- dynamic.py --
#!/usr/bin/python3`,
			spec: `{kubeadm: null, network: {plugin: none, podCIDR: 10.233.64.0/18, ` +
				`serviceCIDR: 10.233.0.0/18, proxyMode: ipvs}}`,
			dropped: `
dynamic.py the file is a program
all.yaml all of it is skipped in favour of all.yml
all.yml:1 kube_pods_subnet is replaced by the same key at group_vars/all.yml:2
all.yml:2 kube_pods_subnet has Jinja
all.yml:3 my_own has no counterpart
all.yml:4 kube_oidc_auth is left out with the rest of OIDC, as kube_oidc_url
all.yml:5 kube_oidc_client_id is left out with the rest of OIDC
kube_nodes.yml all of it applies to nothing
vault.yml all of it is encrypted
hosts.ini:4 kube_proxy_mode has no effect on the hosts for which it is set
hosts.ini:4 kubelet_max_pods differs between hosts
hosts.ini:6 kube_pods_subnet is overridden at group_vars/all.yml:2
patches the folder has kubeadm patches`,
			check: "all.yml:2 kube_pods_subnet could not be carried over; spec.network.podCIDR is 10.233.64.0/18"},

		"a host named bastion": {files: "bastion ansible_host=192.0.2.9\n[kube_control_plane]\nh\n",
			spec: "ssh: {bastion: {address: 192.0.2.9}}"},

		"more nodes than pod ranges": {files: "[kube_control_plane]\nh\n[kube_node]\nw[1:64]\n",
			spec: `kubeadm: {clusterConfiguration: {controllerManager: ` +
				`{extraArgs: [{name: node-cidr-mask-size, value: "25"}]}}}`},

		"kubean": {files: `
-- all.yml --
apiVersion: kubean.io/v1alpha1
kind: Cluster
metadata: {name: mini}
spec:
  hostsConfRef: {namespace: kubean-system, name: hosts}
  varsConfRef: {namespace: kubean-system, name: vars}
  sshAuthRef: {namespace: kubean-system, name: key}
---
apiVersion: v1
kind: ConfigMap
metadata: {namespace: kubean-system, name: hosts}
data:
  hosts.yml: |
    kube_control_plane:
      hosts:
        h: {ansible_user: loses}
---
apiVersion: kubean.io/v1alpha1
kind: ClusterOperation
metadata: {name: install}
-- vars.yml --
apiVersion: v1
kind: ConfigMap
metadata: {namespace: kubean-system, name: vars}
data:
  group_vars.yml: "ansible_user: wins\nkube_version: v1.33.1\nmy_own: 1"`,
			spec: "{version: v1.33.1, ssh: {user: wins}}",
			dropped: `
all.yml:7 sshAuthRef names a Secret
all.yml:16 ansible_user is overridden at vars.yml:5
all.yml:18 ClusterOperation install is not
vars.yml:5 my_own has no counterpart`},
	} {
		t.Run(name, func(t *testing.T) {
			inventorytest.Enter(t, test.files)
			result := convert(t, ".", Options{})
			wantSpec(t, result, test.spec)
			wantNotes(t, result, Dropped, test.dropped)
			wantNotes(t, result, Check, test.check)
		})
	}
}

func TestNothingIsAssumedInSilence(t *testing.T) {
	inventorytest.Enter(t, oneHost)
	result := convert(t, ".", Options{})
	for _, name := range []string{
		"kube_version", "kube_network_plugin", "kube_pods_subnet", "kube_service_addresses", "kube_proxy_mode",
		"kube_encrypt_secret_data", "etcd_deployment_type", "enable_nodelocaldns", "ansible_user",
	} {
		if !hasCheck(result, name+" is not ") {
			t.Errorf("no note of %s", name)
		}
	}
}

func TestFlannelIsPointedToVXLAN(t *testing.T) {
	inventorytest.Enter(t, oneHost+"kube_network_plugin: flannel\n")
	const advice = "kube_network_plugin is flannel; spec.network.plugin is none, so set it to vxlan"
	if !hasCheck(convert(t, ".", Options{}), advice) {
		t.Error("the report does not say that vxlan is flannel")
	}
}

func TestVersion(t *testing.T) {
	for _, test := range []struct{ written, chosen, want, dropped, check string }{
		{written: "v1.33.4", want: "v1.33.4"},
		{written: "v1.33.4", chosen: "1.33.4", want: "v1.33.4"},
		{written: "v1.33.4", chosen: "v1.34.1", want: "v1.34.1",
			dropped: "k8s_cluster.yml:1 kube_version is overridden by --version"},
		{written: "v1.20.1", want: fallbackVersion,
			check: "k8s_cluster.yml:1 kube_version is refused as spec.version: v1.20.1 is not supported"},
		{written: "'{{ x }}'", want: fallbackVersion, check: "k8s_cluster.yml:1 kube_version has Jinja"},
	} {
		inventorytest.Enter(t, oneHost+"kube_version: "+test.written)
		result := convert(t, ".", Options{Version: test.chosen})
		wantSpec(t, result, "version: "+test.want)
		wantNotes(t, result, Dropped, test.dropped)
		wantNotes(t, result, Check, test.check)
	}
}

func TestSampleValuesAreKeptApart(t *testing.T) {
	inventorytest.Enter(t, oneHost+"helm_enabled: false\nmetallb_enabled: true\n")
	result := convert(t, ".", Options{})
	wantNotes(t, result, Sample, "k8s_cluster.yml:1 helm_enabled belongs to an addon")
	wantNotes(t, result, Dropped, "k8s_cluster.yml:2 metallb_enabled belongs to an addon")
}

func TestKubespraysSamples(t *testing.T) {
	for name, test := range map[string]struct{ spec, dropped string }{
		"current": {spec: `
ssh: {bastion: {address: 198.51.100.2, user: gate}}
network: {plugin: none, podCIDR: 10.233.64.0/18, serviceCIDR: 10.233.0.0/18, proxyMode: ipvs}
encryptSecrets: false
kubeadm: null
hosts:
- {name: cp1, address: cp1, roles: [control-plane], ssh: {user: ops}}
- {name: cp2, address: cp2, roles: [control-plane], ssh: {user: ops}}
- {name: cp3, address: cp3, roles: [control-plane, worker], ssh: {user: ops}}
- {name: w08, address: w08, roles: [worker], ssh: {user: ubuntu}}
- {name: w09, address: w09, roles: [worker], ssh: {user: ubuntu}}
- {name: w10, address: w10, roles: [worker], ssh: {user: ubuntu}}
- {name: gpu-a, address: 198.51.100.40, internalAddress: 203.0.113.40, roles: [worker],
  ssh: {user: ubuntu, port: 2222}}`},
		"legacy": {spec: `
hosts:
- {name: m1, address: 198.51.100.11, internalAddress: 203.0.113.11, roles: [control-plane]}
- {name: m2, address: 198.51.100.12, internalAddress: 203.0.113.12, roles: [control-plane, worker]}
- {name: n1, address: 198.51.100.21, internalAddress: 203.0.113.21, roles: [worker]}`,
			dropped: "inventory.ini:3 host n1 is carried over as a worker, but not as a member of etcd"},
	} {
		t.Run(name, func(t *testing.T) {
			result := convert(t, filepath.Join(inventorytest.Samples(t), name), Options{})
			wantSpec(t, result, test.spec)
			wantNotes(t, result, Dropped, test.dropped)
		})
	}
}
