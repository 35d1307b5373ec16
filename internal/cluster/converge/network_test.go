package converge

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os/exec"
	"slices"
	"strings"
	"testing"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/yaml"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/addon"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
	"github.com/pando-k8s/pando/internal/cluster/converge/kubeapi"
	"github.com/pando-k8s/pando/internal/cluster/network"
	"github.com/pando-k8s/pando/internal/cluster/versions"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

// metalLBMirror serves MetalLB's repository, as its Go module has it.
func metalLBMirror(t *testing.T) bundle.Source {
	download := exec.Command("go", "mod", "download", "-json", "go.universe.tf/metallb@"+versions.MetalLB)
	download.Dir = t.TempDir()
	output, err := download.Output()
	var module struct{ Dir string }
	if err != nil || json.Unmarshal(output, &module) != nil {
		t.Fatal(string(output), err)
	}
	site := httptest.NewServer(http.StripPrefix("/metallb/metallb/"+versions.MetalLB,
		http.FileServer(http.Dir(module.Dir))))
	t.Cleanup(site.Close)
	return bundle.Source{CacheDir: t.TempDir(), Mirrors: map[string]string{"raw.githubusercontent.com": site.URL}}
}

func TestTheNetworksAddonsComeAndGo(t *testing.T) {
	server, source := sandboxtest.Start(t), metalLBMirror(t)
	config := server.Config
	api, err := kubeapi.New(netip.MustParseAddrPort(strings.TrimPrefix(config.Host, "https://")), config.CAData,
		&clientcmdapi.AuthInfo{ClientCertificateData: config.CertData, ClientKeyData: config.KeyData}, nil)
	if err != nil {
		t.Fatal(err)
	}
	// apply applies the addons that differ, which must be those wanted, and observes the network.
	apply := func(text string, want ...string) cluster.NetworkState {
		t.Helper()
		spec := v1alpha1.ClusterSpec{Version: versions.Newest().Latest}
		if err := yaml.UnmarshalStrict([]byte(text), &spec.Network); err != nil {
			t.Fatal(err)
		}
		declared, spec := network.Resolve(spec), network.WithAddons(spec)
		set, err := addon.Loader{Source: source}.Load(t.Context(), "edge", spec)
		if err != nil {
			t.Fatal(err)
		}
		if images := slices.Sorted(slices.Values(declared.Images)); !slices.Equal(set.Images(), images) {
			t.Errorf("a bundle would have %q, and hosts need %q", set.Images(), images)
		}
		var applied []string
		for _, a := range spec.Addons {
			sandboxtest.Eventually(t, a.Name+" is as declared", func() error {
				differences, err := set.Observe(t.Context(), config)
				if err != nil || differences[a.Name] == (addon.Difference{}) {
					return err
				}
				applied = append(applied, strings.TrimPrefix(a.Name, "network."))
				if err := set.Apply(t.Context(), config, a.Name); err != nil {
					t.Fatal(err)
				}
				return fmt.Errorf("it differed by %+v", differences[a.Name])
			})
		}
		if !slices.Equal(applied, want) {
			t.Errorf("%s applied %q, want %q", text, applied, want)
		}
		state, err := api.Network(t.Context(), declared)
		if err != nil {
			t.Fatal(err)
		}
		return state
	}

	if state := apply("{}"); state.UnenforcedPolicy != "" {
		t.Errorf("a cluster without policies has %+v", state)
	}
	const deny = "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny}, " +
		"spec: {podSelector: {}}}"
	if output, err := server.TryKubectl(t, "---\n"+deny, "create", "-n", "default", "-f", "-"); err != nil {
		t.Fatal(output, err)
	}
	const overlay = `plugin: vxlan, ipv6: {podCIDR: "fd00:10:244::/56", serviceCIDR: "fd00:10:96::/112"}`
	state := apply(`{`+overlay+`, policy: true, apiAddress: 192.0.2.100,
  loadBalancer: {addresses: [192.0.2.200-192.0.2.220, "2001:db8::100/120"]}}`,
		"flannel", "policy", "metallb-crds", "metallb-namespace", "metallb")
	if state.UnenforcedPolicy != "" || state.APIAddress.IsValid() {
		t.Errorf("before MetalLB runs, the network is %+v", state)
	}
	server.Kubectl(t, "patch", "service", "-n", network.MetalLBNamespace, network.APIService, "--subresource=status",
		"-p", `{"status":{"loadBalancer":{"ingress":[{"ip":"192.0.2.100"}]}}}`)
	if state = apply(`{`+overlay+`, policy: true, apiAddress: 192.0.2.100}`, "metallb"); !state.APIAddress.IsValid() {
		t.Errorf("the assigned address is not seen in %+v", state)
	}
	if state = apply(`{`+overlay+`}`, "policy", "metallb"); state.UnenforcedPolicy != "default/deny" {
		t.Errorf("with nothing to enforce a policy, the network is %+v", state)
	}
	left := server.Kubectl(t, "get", "daemonsets,deployments,ipaddresspools", "-A", "-o", "name")
	if strings.TrimSpace(left) != "daemonset.apps/pando-flannel" {
		t.Errorf("the cluster still has:\n%s", left)
	}
}
