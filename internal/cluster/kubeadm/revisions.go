package kubeadm

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/redact"
)

// Hosts and clusters keep the keys and values that this file makes.
// A change to them looks like a change of the spec.

// ImmutableSettings returns the settings that cannot change on a running cluster, by their field in the spec.
func (c *Config) ImmutableSettings() cluster.Settings {
	const at = "spec.kubeadm.clusterConfiguration."
	cc, settings := c.cluster, cluster.Settings{}
	flatten(settings, at+"clusterName", cc.ClusterName)
	flatten(settings, at+"networking.dnsDomain", c.DNSDomain)
	flatten(settings, at+"encryptionAlgorithm", cc.EncryptionAlgorithm)
	flatten(settings, cluster.KubeadmGatesField, cc.FeatureGates)
	flatten(settings, at+"dns.disabled", cc.DNS.Disabled)
	flatten(settings, at+"proxy.disabled", cc.Proxy.Disabled)
	nodeMask := flag(cc.ControllerManager.ExtraArgs, "node-cidr-mask-size")
	flatten(settings, at+"controllerManager.extraArgs.node-cidr-mask-size", nodeMask)
	c.addDualStackSettings(settings)
	flatten(settings, "spec.etcd.external", cc.Etcd.External != nil)
	// A cloud controller manager initializes only the Nodes that registered with the flag.
	flatten(settings, cluster.CloudProviderField, c.cloud)
	// Secrets that one key encrypted are lost to an API server with another, or with none.
	encrypted := flag(cc.APIServer.ExtraArgs, encryptionFlag) != ""
	settings["spec.encryptSecrets"] = fmt.Sprint(encrypted)
	flatten(settings, at+"apiServer.extraArgs."+encryptionFlag, encrypted && !c.OwnEncryption)
	if local := cc.Etcd.Local; local != nil {
		flatten(settings, at+"etcd.local.dataDir", local.DataDir)
		flatten(settings, at+"etcd.local.serverCertSANs", local.ServerCertSANs)
		flatten(settings, at+"etcd.local.peerCertSANs", local.PeerCertSANs)
	}
	return settings
}

// FileKey is the key of a component's settings that holds the digest of a file that it reads.
func FileKey(path string) string { return "file " + path }

// Revisions returns all that each component depends on, given the spec's files.
func (c *Config) Revisions(files []v1alpha1.File) cluster.Revisions {
	cc, revisions := c.cluster, cluster.Revisions{}
	add := func(name cluster.Component, value any) cluster.Settings {
		settings := cluster.Settings{cluster.VersionKey: cc.KubernetesVersion}
		if name != cluster.Kubelet {
			flatten(settings, "imageRepository", cc.ImageRepository)
		}
		flatten(settings, "", value)
		revisions[name] = settings
		return settings
	}
	addPod := func(name cluster.Component, pod component) cluster.Settings {
		settings := add(name, component{ExtraVolumes: pod.ExtraVolumes})
		addFlags(settings, pod)
		for _, file := range files {
			if c.reads(name, pod, file.Path) {
				settings[FileKey(file.Path)] = cluster.Digest(file.Content)
			}
		}
		return settings
	}
	flatten(addPod(cluster.APIServer, cc.APIServer.component), "etcd", cc.Etcd.External)
	addPod(cluster.ControllerManager, cc.ControllerManager)
	addPod(cluster.Scheduler, cc.Scheduler)
	if local := cc.Etcd.Local; local != nil {
		settings := add(cluster.Etcd, local.image)
		if addFlags(settings, component{ExtraArgs: local.ExtraArgs, ExtraEnvs: local.ExtraEnvs}); local.ImageTag != "" {
			delete(settings, cluster.VersionKey)
		}
	}
	add(cluster.Kubelet, c.kubelet)
	if c.ProxyMode != "" {
		add(cluster.KubeProxy, c.kubeProxy)
	}
	if !cc.DNS.Disabled {
		add(cluster.CoreDNS, cc.DNS.image)
	}
	revisions[cluster.KubeadmConfig] = cluster.Settings{
		cluster.VersionKey: cc.KubernetesVersion, "clusterConfiguration": cluster.Digest(cc),
		"kubeletConfiguration": cluster.Digest(c.kubelet),
	}
	return revisions
}

// reads reports whether a static pod reads a file of its host: one that a flag names, or in an extra volume.
func (c *Config) reads(name cluster.Component, pod component, path string) bool {
	external := c.cluster.Etcd.External
	return slices.ContainsFunc(pod.ExtraArgs, func(a arg) bool { return a.Value == path }) ||
		slices.ContainsFunc(pod.ExtraVolumes, func(v volume) bool { return within(v.HostPath, path) }) ||
		name == cluster.APIServer && external != nil &&
			slices.Contains([]string{external.CAFile, external.CertFile, external.KeyFile}, path)
}

// addFlags records a component's flags by name, and its environment by digest.
func addFlags(settings cluster.Settings, pod component) {
	for _, a := range pod.ExtraArgs {
		key := "--" + a.Name
		if earlier, repeated := settings[key]; repeated {
			a.Value = earlier + " " + a.Value
		}
		settings[key] = digestIfSecret(key, a.Value)
	}
	for _, env := range pod.ExtraEnvs {
		settings["$"+env.Name] = cluster.Digest(env)
	}
}

// flatten records value, and each field inside it, under its path.
// A value that is empty or false is left out, but a field is not.
func flatten(settings cluster.Settings, path string, value any) {
	data := mustJSON(value)
	if !slices.Contains([]string{`null`, `""`, `false`, `[]`}, string(data)) {
		flattenJSON(settings, path, data)
	}
}

func flattenJSON(settings cluster.Settings, path string, data json.RawMessage) {
	var fields map[string]json.RawMessage
	var text string
	switch {
	case json.Unmarshal(data, &fields) == nil && (len(fields) > 0 || path == ""):
		for name, field := range fields {
			if path != "" || name != "apiVersion" && name != "kind" {
				flattenJSON(settings, strings.TrimPrefix(path+"."+name, "."), field)
			}
		}
	case json.Unmarshal(data, &text) == nil:
		settings[path] = digestIfSecret(path, text)
	default:
		settings[path] = digestIfSecret(path, string(data))
	}
}

// digestIfSecret returns a value as a plan may print it: as a digest if it may be a secret.
func digestIfSecret(key, value string) string {
	if redact.IsSecretSetting(key, value) {
		return cluster.Digest(value)
	}
	return value
}

// SecretValues returns the values of the components' flags and variables that may be secrets.
func (c *Config) SecretValues() (values []string) {
	cc := c.cluster
	pods := []component{cc.APIServer.component, cc.ControllerManager, cc.Scheduler}
	if local := cc.Etcd.Local; local != nil {
		pods = append(pods, component{ExtraArgs: local.ExtraArgs, ExtraEnvs: local.ExtraEnvs})
	}
	for _, pod := range pods {
		for _, a := range pod.ExtraArgs {
			if redact.IsSecretSetting(a.Name, a.Value) {
				values = append(values, a.Value)
			}
		}
		for _, env := range pod.ExtraEnvs {
			if redact.IsSecretName(env.Name) {
				values = append(values, env.Value)
			}
		}
	}
	return values
}
