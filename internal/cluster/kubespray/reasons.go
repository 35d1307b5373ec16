package kubespray

import (
	"crypto/sha256"
	_ "embed" // for sampleValues
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/pando-k8s/pando/internal/cluster/kubespray/ansible"
	"github.com/pando-k8s/pando/internal/redact"
)

//go:embed sample.txt
var sampleValues string

// isSample reports whether some release's sample inventory has the variable with this value.
func isSample(variable *ansible.Variable) bool {
	return variable.Value.FirstUnknown() == "" && strings.Contains(sampleValues, "\n"+sampleLine(variable)+"\n")
}

// sampleLine is a variable as sample.txt lists it.
func sampleLine(variable *ansible.Variable) string {
	value := variable.Value.JSON()
	if len(value) > 48 || strings.Contains(string(value), "{{") {
		return fmt.Sprintf("%s sha256:%.8x", variable.Name, sha256.Sum256(value))
	}
	return variable.Name + " " + string(value)
}

// dropReasons say why a variable has no place in a Cluster. The first pattern that matches its name applies.
var dropReasons = []struct {
	names  string
	reason string
}{
	{`^ansible_(ssh_)?pass(word)?$`, "is a password; Pando logs in with keys"},
	{`^ansible_(become|sudo|su)_pass(word)?$`, "is a password; Pando asks for it when sudo does"},
	{`^ansible_(ssh_)?private_key`, "is not part of a Cluster; pass the key with --ssh-key"},
	{`^ansible_ssh_.*args$`, "has SSH options; put them in ~/.ssh/config, and a jump host in spec.ssh.bastion"},
	{`^ansible_(become|sudo)`, "is not needed: Pando uses sudo for any user but root"},
	{`^ansible_`, "configures Ansible itself"},
	{`ipv6|^ip6$|_ip6$|dual_stack`, "is about IPv6; a Cluster's pod and Service networks are IPv4"},
	{`_(download_url|image_repo|image_tag|repo|checksums?)$|^(download|registry_host|local_release)`,
		"is about downloads; Pando takes programs and images from a bundle, and mirrors from spec.registries"},
	{`^(calico|cilium|flannel|weave|canal|kube_ovn|kube_router|macvlan|multus|custom_cni|kube_network_plugin)_`,
		"configures a network plugin; put it in the plugin's manifests, under spec.addons"},
	{`^(helm|registry|metrics_server|local_path|local_volume|gateway_api|ingress|cert_manager|metallb|` +
		`argocd|kube_vip|dashboard|node_feature|nvidia|krew)_|_csi_`,
		"belongs to an addon of Kubespray's; add its manifests to spec.addons"},
	{`nodelocaldns|coredns|^(dns|skydns|upstream_dns|resolvconf)_|^(ndots|searchdomains)$`,
		"configures DNS; Pando installs kubeadm's CoreDNS as it comes"},
	{`^(docker|crio|cri_dockerd|containerd|kata|gvisor|crun|youki|runc)_`,
		"configures the container runtime; Pando runs containerd with its own settings"},
	{`^etcd_`, "configures Kubespray's etcd; flags go under spec.kubeadm.clusterConfiguration.etcd.local"},
	{`audit|^kube_webhook_|^kube_oidc_|admission`,
		"needs flags or files of the API server; add them to spec.kubeadm and spec.files"},
	{`^loadbalancer_apiserver_`, "configures Kubespray's proxy to the API servers; Pando runs its own on each node"},
	{`^kubelet_|^(kube|system)_.*reserved`, "has no direct counterpart; see spec.kubeadm.kubeletConfiguration"},
	{`^kube_proxy_`, "has no direct counterpart; see spec.kubeadm.kubeProxyConfiguration"},
	{`^kube_(api|apiserver|controller|scheduler)_`,
		"has no direct counterpart; see spec.kubeadm.clusterConfiguration"},
	{`^(ntp|sysctl|additional_sysctl|rh_subscription|rhel|preinstall)`,
		"configures the operating system, which Pando leaves to you"},
}

var dropPatterns = sync.OnceValue(func() (patterns []*regexp.Regexp) {
	for _, rule := range dropReasons {
		patterns = append(patterns, regexp.MustCompile(rule.names))
	}
	return patterns
})

func whyNoCounterpart(variable *ansible.Variable) string {
	if variable.Value.Kind == ansible.Unknown {
		return variable.Value.Text
	}
	for i, rule := range dropReasons {
		if dropPatterns()[i].MatchString(variable.Name) {
			return rule.reason
		}
	}
	if redact.IsSecretName(variable.Name) {
		return "is a secret, which a Cluster never contains"
	}
	return "has no counterpart in a Cluster"
}
