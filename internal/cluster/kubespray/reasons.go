package kubespray

import (
	"crypto/sha256"
	_ "embed" // for sampleValues
	"fmt"
	"regexp"
	"strings"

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

// families explain, by the first pattern that matches its name, why a variable has no place in a Cluster.
var families = []struct {
	names  *regexp.Regexp
	reason string
}{
	{regexp.MustCompile(`^ansible_(ssh_)?pass(word)?$`), "is a password; Pando logs in with keys"},
	{regexp.MustCompile(`^ansible_(become|sudo|su)_pass(word)?$`), "is a password; Pando asks for it when sudo does"},
	{regexp.MustCompile(`^ansible_(ssh_)?private_key`), "is not part of a Cluster; pass the key with --ssh-key"},
	{regexp.MustCompile(`^ansible_ssh_.*args$`), "holds SSH options; put them in ~/.ssh/config, and a jump host in spec.ssh.bastion"},
	{regexp.MustCompile(`^ansible_(become|sudo)`), "is not needed: Pando uses sudo for any user but root"},
	{regexp.MustCompile(`^ansible_`), "configures Ansible itself"},
	{regexp.MustCompile(`ipv6|^ip6$|_ip6$|dual_stack`), "is about IPv6; a Cluster's pod and Service networks are IPv4"},
	{regexp.MustCompile(`_(download_url|image_repo|image_tag|repo|checksums?)$|^(download|registry_host|local_release)`),
		"is about downloads; Pando takes programs and images from a bundle, and mirrors from spec.registries"},
	{regexp.MustCompile(`^(calico|cilium|flannel|weave|canal|kube_ovn|kube_router|macvlan|multus|custom_cni|kube_network_plugin)_`),
		"configures a network plugin; put it in the plugin's manifests, under spec.addons"},
	{regexp.MustCompile(`^(helm|registry|metrics_server|local_path|local_volume|gateway_api|ingress|cert_manager|metallb|argocd|kube_vip|dashboard|node_feature|nvidia|krew)_|_csi_`),
		"belongs to an addon of Kubespray's; add its manifests to spec.addons"},
	{regexp.MustCompile(`nodelocaldns|coredns|^(dns|skydns|upstream_dns|resolvconf)_|^(ndots|searchdomains)$`), "configures DNS; Pando installs kubeadm's CoreDNS as it comes"},
	{regexp.MustCompile(`^(docker|crio|cri_dockerd|containerd|kata|gvisor|crun|youki|runc)_`), "configures the container runtime; Pando runs containerd with its own settings"},
	{regexp.MustCompile(`^etcd_`), "configures Kubespray's etcd; flags go under spec.kubeadm.clusterConfiguration.etcd.local"},
	{regexp.MustCompile(`audit|^kube_webhook_|^kube_oidc_|admission`), "needs flags or files of the API server; add them to spec.kubeadm and spec.files"},
	{regexp.MustCompile(`^loadbalancer_apiserver_`), "configures Kubespray's proxy to the API servers; Pando runs its own on each node"},
	{regexp.MustCompile(`^kubelet_|^(kube|system)_.*reserved`), "has no direct counterpart; see spec.kubeadm.kubeletConfiguration"},
	{regexp.MustCompile(`^kube_proxy_`), "has no direct counterpart; see spec.kubeadm.kubeProxyConfiguration"},
	{regexp.MustCompile(`^kube_(api|apiserver|controller|scheduler)_`), "has no direct counterpart; see spec.kubeadm.clusterConfiguration"},
	{regexp.MustCompile(`^(ntp|sysctl|additional_sysctl|rh_subscription|rhel|preinstall)`), "configures the operating system, which Pando leaves to you"},
}

func whyNoCounterpart(variable *ansible.Variable) string {
	if variable.Value.Kind == ansible.Unknown {
		return variable.Value.Text
	}
	for _, family := range families {
		if family.names.MatchString(variable.Name) {
			return family.reason
		}
	}
	if redact.IsSecretName(variable.Name) {
		return "is a secret, which a Cluster never holds"
	}
	return "has no counterpart in a Cluster"
}
