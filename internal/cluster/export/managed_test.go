package export

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/yaml"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/host"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
	"github.com/pando-k8s/pando/internal/cluster/resolve"
)

const plainCluster = `
apiVersion: pando.dev/v1alpha1
kind: Cluster
metadata: {name: edge}
spec:
  version: v1.36.8
  hosts:
  - {name: cp1, address: 192.0.2.1, roles: [control-plane]}
  - {name: cp2, address: 192.0.2.2, roles: [control-plane, worker]}
  - {name: w1, address: 192.0.2.3, roles: [worker]}
  - {name: w2, address: 192.0.2.4, roles: [worker]}
`

// features are patches on the spec of plainCluster, which go together in any mix.
var features = []string{
	`network: {podCIDR: 10.8.0.0/16, plugin: vxlan, policy: true, proxyMode: iptables}`,
	`network: {ipv6: {podCIDR: "fd00:1::/56", serviceCIDR: "fd00:2::/112"}}`,
	`controlPlaneEndpoint: {host: api.example, port: 443}`,
	`encryptSecrets: false`,
	`signKubeletCertificates: true`,
	`cloudProvider: external`,
	`etcd: {version: 3.6.9-0}`,
	`kubeadm: {clusterConfiguration: {networking: {dnsDomain: cluster.local}, certificateValidityPeriod: 8760h}}`,
	`kubeadm: {clusterConfiguration: {imageRepository: mirror.example/k8s, clusterName: other,
      dns: {imageTag: v1.13.0}}}`,
	`kubeadm: {clusterConfiguration: {apiServer: {certSANs: [api.internal, 198.51.100.1]}}}`,
	`kubeadm: {clusterConfiguration: {etcd: {local: {dataDir: /data/etcd,
      extraArgs: [{name: log-level, value: warn}]}}}}`,
	`kubeadm: {kubeProxyConfiguration: {conntrack: {maxPerCore: 0}, nodePortAddresses: [primary]}}`,
	`kubeadm: {kubeletConfiguration: {maxPods: 50, readOnlyPort: 0, syncFrequency: 1m, featureGates: {A: false},
      evictionHard: {memory.available: "100", nodefs.available: 5%}}}`,
	`{files: [{path: /etc/z.yaml, content: z, roles: [control-plane]}, {path: /etc/a.yaml, content: a, mode: "0644"}],
      kubeadm: {clusterConfiguration: {apiServer: {extraArgs: [
        {name: audit-policy-file, value: /etc/z.yaml}, {name: tracing-config-file, value: /etc/a.yaml}]}}}}`,
	`{pools: [{name: gpu, labels: {kind: gpu}, taints: [{key: gpu, effect: NoSchedule}], kernelModules: [dummy],
        kubeletConfiguration: {maxPods: 20, syncFrequency: null}, sysctls: {vm.swappiness: 1, kernel.sem: 1 2 3 4},
        files: [{path: /etc/gpu.conf, content: gpu}]}],
      hosts: [{name: cp1, address: cp1.example, roles: [control-plane, etcd]},
        {name: cp2, address: 192.0.2.2, roles: [control-plane, worker], labels: {zone: a}},
        {name: w1, address: 192.0.2.3, roles: [worker], pool: gpu, labels: {zone: b}},
        {name: w2, address: 192.0.2.4, roles: [worker], pool: gpu}]}`,
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func merged(document string, patches ...string) []byte {
	result := must(yaml.YAMLToJSON([]byte(document)))
	for _, patch := range patches {
		result = must(jsonpatch.MergePatch(result, must(yaml.YAMLToJSON([]byte(patch)))))
	}
	return result
}

func clusterWith(patches ...string) *v1alpha1.Cluster {
	var c v1alpha1.Cluster
	must(0, yaml.UnmarshalStrict([]byte(plainCluster), &c))
	for _, patch := range patches {
		spec := merged(string(encode(c.Spec)), patch)
		c.Spec = v1alpha1.ClusterSpec{}
		must(0, yaml.UnmarshalStrict(spec, &c.Spec))
	}
	return &c
}

// kubeadmDefaults is what kubeadm adds to the configuration that it uploads.
const kubeadmDefaults = `{caCertificateValidityPeriod: 87600h0m0s, certificateValidityPeriod: 8760h0m0s,
  encryptionAlgorithm: RSA-2048, imageRepository: registry.k8s.io, networking: {dnsDomain: cluster.local}}`

// running returns what is found and observed once a Cluster has been applied.
func running(c *v1alpha1.Cluster, secrets resolve.Secrets) (Found, cluster.State) {
	resolved := must(resolve.Cluster(c, secrets))
	spec := resolved.Spec
	uploaded := resolved.Kubeadm.Init(&spec.Hosts[0], netip.Addr{}, netip.Addr{},
		kubeadm.Tags{Etcd: "3.6.5-0", CoreDNS: "v1.14.2"})
	found := Found{Objects: Objects{
		KubeadmConfig: merged(kubeadmDefaults, string(bytes.Split(uploaded, []byte("---\n"))[2])),
		NetworkPolicy: spec.Network.Policy,
	}}
	state := cluster.State{Available: true, Revisions: spec.Revisions, Hosts: map[string]cluster.HostState{}}
	for i, h := range spec.Hosts {
		ip := netip.AddrFrom4([4]byte{192, 0, 2, byte(i + 1)})
		setup := host.Setup{
			Record:        cluster.HostRecord{Format: 1, Cluster: spec.Name, Settings: spec.Settings},
			SignsKubelets: h.ControlPlane && spec.Network.SignsKubelets, Sysctls: map[string]string{},
		}
		for _, f := range filesOn(resolved, h) {
			setup.Files = append(setup.Files, host.SetupFile{
				Path: f.Path, Mode: cmp.Or(f.Mode, "0600"), Content: f.Content, Owned: true, Inline: f.SecretRef == nil,
			})
		}
		for key, value := range poolOf(resolved, h).Sysctls {
			setup.Sysctls[key] = value.String()
		}
		setup.KernelModules = poolOf(resolved, h).KernelModules
		found.Hosts = append(found.Hosts, Host{Name: h.Name, Address: ip.String(), Setup: setup, Node: cluster.Node{
			IP: ip, Version: spec.Version, ControlPlane: h.ControlPlane, Labels: h.Labels, Taints: h.Taints,
			Managed: h.ManagedLabels(),
		}})
		// kubeadm adds the host's own IP to its certificate.
		names := resolved.Kubeadm.ExtraNames(append(h.CertSANs, ip.String()))
		state.Hosts[h.Name] = cluster.HostState{Revisions: spec.RevisionsOf(&h), CertSANs: names}
	}
	return found, state
}

func poolOf(resolved *host.ResolvedSpec, h cluster.Host) (pool v1alpha1.Pool) {
	if i := slices.IndexFunc(resolved.Declared.Pools, func(p v1alpha1.Pool) bool { return p.Name == h.Pool }); i >= 0 {
		pool = resolved.Declared.Pools[i]
	}
	return pool
}

func filesOn(resolved *host.ResolvedSpec, h cluster.Host) (files []v1alpha1.File) {
	for _, f := range slices.Concat(poolOf(resolved, h).Files, resolved.Declared.Files) {
		if f.Roles == nil || h.ControlPlane && f.Roles[0] == v1alpha1.RoleControlPlane {
			files = append(files, f)
		}
	}
	slices.SortFunc(files, func(a, b v1alpha1.File) int { return strings.Compare(a.Path, b.Path) })
	return files
}

// TestManagedClusterRoundTrips requires an exported Cluster to ask the same of the hosts as the one that was applied.
func TestManagedClusterRoundTrips(t *testing.T) {
	mixes := [][]string{nil, features}
	for _, feature := range features {
		mixes = append(mixes, []string{feature})
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		mixes = append(mixes,
			slices.DeleteFunc(slices.Clone(features), func(string) bool { return random.IntN(2) == 0 }))
	}
	for i, mix := range mixes {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			found, state := running(clusterWith(mix...), nil)
			must(Convert(found, cluster.State{}))
			result := must(Convert(found, state))
			if !result.Managed || len(result.Omitted) > 0 {
				t.Errorf("managed is %t, and it omits %v", result.Managed, result.Omitted)
			}
			foundAgain, stateAgain := running(result.Cluster, nil)
			if got, want := string(encode(foundAgain)), string(encode(found)); got != want {
				t.Errorf("it would leave\n%s\nin place of\n%s", got, want)
			}
			for name, want := range state.Hosts {
				if got := stateAgain.Hosts[name]; !reflect.DeepEqual(got, want) {
					t.Errorf("%s would have\n%v %v\nin place of\n%v %v",
						name, got.Revisions, got.CertSANs, want.Revisions, want.CertSANs)
				}
			}
		})
	}
}

func TestPlainClusterStaysPlain(t *testing.T) {
	result := must(Convert(running(clusterWith(), nil)))
	if got, want := encode(result.Cluster), encode(clusterWith()); !bytes.Equal(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestHostsWithTheSameSettingsShareAPool(t *testing.T) {
	spec := must(Convert(running(clusterWith(features[len(features)-1]), nil))).Cluster.Spec
	const want = `[{"name":"gpu","labels":{"kind":"gpu"},"taints":[{"key":"gpu","effect":"NoSchedule"}],` +
		`"kubeletConfiguration":{"maxPods":20},"files":[{"path":"/etc/gpu.conf","content":"gpu"}],` +
		`"sysctls":{"kernel.sem":"1 2 3 4","vm.swappiness":1},"kernelModules":["dummy"]}]`
	if got := string(encode(spec.Pools)); got != want {
		t.Errorf("the pools are %s", got)
	}
	if w1, w2 := spec.Hosts[2], spec.Hosts[3]; w1.Pool != "gpu" || w2.Pool != "gpu" || len(w1.Labels) != 1 {
		t.Errorf("the workers are %+v and %+v", w1, w2)
	}
}

func TestFilesThatWereThereBeforeAnAdoptionStayDeclared(t *testing.T) {
	found, state := running(clusterWith(features[len(features)-2]), nil)
	for _, h := range found.Hosts {
		for i := range h.Setup.Files {
			h.Setup.Files[i].Owned = false
		}
	}
	found.Hosts[0].Setup.Files = append(found.Hosts[0].Setup.Files, host.SetupFile{Path: "/etc/theirs", Content: "x"})
	if spec := must(Convert(found, state)).Cluster.Spec; len(spec.Files) != 2 || len(spec.Pools) > 0 {
		t.Errorf("the files are %+v, and the pools %+v", spec.Files, spec.Pools)
	}
}

func TestSecretsOfAManagedClusterStayOut(t *testing.T) {
	secrets := resolve.Secrets{"s": {Files: map[string][]byte{"key": []byte("hush-file")}}}
	found, state := running(clusterWith(`
files: [{path: /etc/readable, mode: "0644", secretRef: {name: s}}]
kubeadm:
  clusterConfiguration:
    apiServer:
      extraArgs: [{name: some-api-key, value: hush-flag}, {name: requestheader-allowed-names, value: kept}]
      extraEnvs: [{name: PROXY, value: "http://u:hush-variable@proxy.example"}]
  kubeletConfiguration: {staticPodURLHeader: {Authorization: [hush-header]}}`), secrets)
	found.Addons = []string{"cilium"}
	for i := range found.Hosts {
		setup := &found.Hosts[i].Setup
		setup.Proxy.HTTPS = "http://u:hush-proxy@proxy.example"
		setup.Registries = []host.SetupRegistry{{Name: "docker.io", Hosts: "[host]\n"}}
		setup.RegistryLogins = []byte(
			`{"auths": {"https://index.docker.io/v1/": {"username": "u", "password": "hush-login"}}}`)
	}
	result := must(Convert(found, state))
	result.AddPlan(cluster.Plan{Steps: []cluster.Step{
		{Action: cluster.UpdateControlPlane, Changes: []string{"kube-apiserver: --some-api-key: hush-flag -> (unset)"}},
		{Action: cluster.UploadConfig, Reason: "it differs"},
	}})
	printed := string(encode(result.Cluster)) + fmt.Sprint(result.Omitted)
	if strings.Contains(printed, "hush") {
		t.Errorf("a secret is in %s", printed)
	}
	contains(t, printed, `"secretRef":{"name":"host-files","key":"readable"}`, `"secretRef":{"name":"registry-logins"}`,
		`"value":"kept"`, "--some-api-key may be secret", "$PROXY may be secret", "HTTP proxy has a login",
		"cp1, cp2, w1, w2: kubelet: staticPodURLHeader.Authorization", "its addon cilium",
		"a plan changes this: kube-apiserver: --some-api-key", "a plan has the step publish")
	if rejected := result.Resolved.Spec.Rejected; len(rejected) > 0 {
		t.Errorf("its own plan would be refused: %v", rejected)
	}
}

func TestWhatNoClusterDescribes(t *testing.T) {
	for want, edit := range map[string]func(*Found){
		"spec.version": func(f *Found) {
			f.KubeadmConfig = merged(string(f.KubeadmConfig), "kubernetesVersion: v1.21.0")
		},
		"has no ClusterConfiguration": func(f *Found) {
			f.KubeadmConfig = []byte("apiServer: {extraArgs: {a: b}}")
		},
		"Pando manages this cluster as edge": func(f *Found) { f.Name = "other" },
		"w1 is in the middle of a rotation": func(f *Found) {
			must(0, yaml.Unmarshal([]byte("rotation: {number: 1}"), &f.Hosts[2].Setup.Record))
		},
	} {
		found, state := running(clusterWith(), nil)
		edit(&found)
		if _, err := Convert(found, state); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func TestARestoreDoesNotDisableTheAddons(t *testing.T) {
	found, state := running(clusterWith(), nil)
	found.KubeadmConfig = merged(string(found.KubeadmConfig), "{dns: {disabled: true}, proxy: {disabled: true}}")
	if spec := string(encode(must(Convert(found, state)).Cluster.Spec)); strings.Contains(spec, "disabled") {
		t.Errorf("the spec is %s", spec)
	}
}
