package kubespray

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
	"github.com/pando-k8s/pando/internal/cluster/kubespray/ansible"
	"github.com/pando-k8s/pando/internal/cluster/validate"
)

// namesRead lists every variable that a conversion looks at.
func namesRead() []string {
	names := strings.Fields(
		`ansible_host ansible_user ansible_port ansible_connection ip access_ip node_labels node_taints
		kube_override_hostname kube_version kube_network_plugin kube_pods_subnet kube_service_addresses kube_proxy_mode
		cluster_name dns_domain loadbalancer_apiserver apiserver_loadbalancer_domain_name
		supplementary_addresses_in_ssl_keys
		kube_oidc_auth kube_encrypt_secret_data kube_kubeadm_apiserver_extra_args apiserver_extra_volumes
		kubelet_config_extra_args
		containerd_registries_mirrors containerd_registries container_manager etcd_deployment_type enable_nodelocaldns`)
	for _, s := range slices.Concat(controlPlaneSettings(), nodeSettings(), oidcSettings()) {
		names = append(names, s.name)
	}
	return names
}

// convertWith converts a one-host inventory that has the variable on line 5. It returns nil for bad YAML.
func convertWith(t *testing.T, name, value string) *Result {
	t.Helper()
	text := "kube_control_plane:\n  hosts: {h: }\n  vars:\n    db_password: hunter2\n    " + name + ": " + value
	inv, err := ansible.Load(ansible.Input{Path: "-", Stdin: strings.NewReader(text)})
	if err != nil {
		return nil
	}
	result, err := Convert(inv, Options{})
	if err != nil {
		t.Fatalf("%s: %s: %v", name, value, err)
	}
	_, errs := kubeadm.New(result.Cluster)
	if errs = append(errs, validate.Cluster(result.Cluster)...); len(errs) > 0 {
		t.Errorf("%s: %s: %v", name, value, errs)
	}
	return result
}

func isNoted(result *Result) bool {
	return slices.ContainsFunc(result.Notes, func(n Note) bool { return n.At.Line == 5 })
}

func TestEveryValueIsCarriedOrNoted(t *testing.T) {
	for _, name := range append(namesRead(), "my_own") {
		for _, value := range []string{"q77", "77", "Q 77", "[q77]", "{q77: q77}", "[{q77: q77}]"} {
			result := convertWith(t, name, value)
			if printed, _ := json.Marshal(result.Cluster); !strings.Contains(string(printed),
				"77") && !isNoted(result) {
				t.Errorf("%s: %s is dropped in silence", name, value)
			}
		}
	}
}

func TestSecretsNeverShow(t *testing.T) {
	for _, name := range append(namesRead(), "ansible_password", "my_own") {
		for _, value := range []string{
			"!vault hunter2", "'{{ db_password }}'", "['{{ db_password }}']", "{a: !vault hunter2}",
			"{client-secret: hunter2}", "http://me:hunter2@proxy",
		} {
			result := convertWith(t, name, value)
			printed, _ := json.Marshal(result)
			if strings.Contains(string(printed), "hunter2") || !isNoted(result) {
				t.Errorf("%s: %s gives %s", name, value, printed)
			}
		}
	}
}

// FuzzConvert checks that no value of any variable keeps a valid Cluster from being made.
func FuzzConvert(f *testing.F) {
	names := namesRead()
	for i, value := range []string{"10.0.0.0/30", "[a=b:NoSchedule]", "{address: a, port: 1}",
		"[{prefix: a, mirrors: [{host: b}]}]"} {
		f.Add(uint8(i), value)
	}
	f.Fuzz(func(t *testing.T, pick uint8, value string) {
		if !strings.ContainsAny(value, "\r\n\u0085\u2028\u2029") {
			convertWith(t, names[int(pick)%len(names)], value)
		}
	})
}
