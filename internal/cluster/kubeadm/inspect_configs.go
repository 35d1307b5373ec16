package kubeadm

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/pando-k8s/pando/internal/cluster"
)

// InspectKubelet describes a kubelet by its configuration file, given kubeadm's defaults as it prints them.
func (c *Config) InspectKubelet(declared cluster.Settings, live, defaults []byte) Existing {
	const kind = "KubeletConfiguration"
	have, implied := settingsOf(kind, live), settingsOf(kind, defaults)
	implied["clusterDNS"], implied["clusterDomain"] = fmt.Sprintf(`[%q]`, c.serviceAddress(10)), c.DNSDomain
	// kubeadm works these out on each host. It finds containerd's socket below /var/run, which is a link to /run.
	if have["containerRuntimeEndpoint"] == "unix:///var/run/containerd/containerd.sock" {
		have["containerRuntimeEndpoint"] = CRISocket
	}
	perHost := map[string]string{
		"containerRuntimeEndpoint": CRISocket, "resolvConf": "/run/systemd/resolve/resolv.conf",
	}
	for key, value := range perHost {
		if have[key] == value {
			implied[key] = value
		}
	}
	existing := inspectConfig(declared, have, implied)
	switch {
	case len(have) == 0:
		existing.block("Pando needs the kubelet to be configured there, as kubeadm does",
			"it has no readable /var/lib/kubelet/config.yaml")
	case have["cgroupDriver"] != "systemd":
		existing.block("move it to the systemd driver first", "its kubelet uses the cgroup driver %s",
			cmp.Or(have["cgroupDriver"], "cgroupfs"))
	case have["staticPodPath"] != ManifestsDir:
		existing.block("Pando needs them in "+ManifestsDir, "its kubelet takes static pods from %q",
			have["staticPodPath"])
	}
	return existing
}

// InspectKubeProxy describes kube-proxy by its configuration, which is empty if the cluster has none.
func (c *Config) InspectKubeProxy(declared cluster.Settings, live, defaults []byte) Existing {
	const kind = "KubeProxyConfiguration"
	have, implied := settingsOf(kind, live), settingsOf(kind, defaults)
	implied["clusterCIDR"], _ = c.subnets()
	// Kubespray puts its first control plane's name here. It has no effect: the DaemonSet's flag names each Node.
	implied["hostnameOverride"] = have["hostnameOverride"]
	if len(have) > 0 {
		have["mode"] = cmp.Or(have["mode"], "iptables")
	}
	existing := inspectConfig(declared, have, implied)
	switch mode := have["mode"]; mode {
	case c.ProxyMode:
	case "":
		existing.block("set spec.kubeadm.clusterConfiguration.proxy.disabled to true", "the cluster has no kube-proxy")
	default:
		existing.block("set spec.network.proxyMode to that, and leave kube-proxy enabled",
			"kube-proxy runs in mode %s", mode)
	}
	return existing
}

// inspectConfig keeps the settings that the spec names, and those that differ from kubeadm's defaults.
func inspectConfig(declared, have, implied cluster.Settings) Existing {
	existing := Existing{Settings: cluster.Settings{}}
	for key, value := range declared {
		// kubeadm leaves most zero values out.
		if key == cluster.VersionKey || key == "imageRepository" || slices.Contains([]string{"", "0", "false"}, value) {
			existing.Settings[key] = value
		}
	}
	for key, value := range have {
		if _, named := declared[key]; named || value != implied[key] {
			existing.Settings[key] = value
		}
	}
	return existing
}

// settingsOf flattens the document of a kind in a YAML stream. Without one, it is empty.
func settingsOf(kind string, stream []byte) cluster.Settings {
	settings := cluster.Settings{}
	for text := range bytes.SplitSeq(stream, []byte("\n---\n")) {
		var doc document
		if yaml.Unmarshal(text, &doc) == nil && string(doc["kind"]) == `"`+kind+`"` {
			flatten(settings, "", doc)
		}
	}
	return settings
}
