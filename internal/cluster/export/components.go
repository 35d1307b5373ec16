package export

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	proxyv1alpha1 "k8s.io/kube-proxy/config/v1alpha1"
	kubeletv1beta1 "k8s.io/kubelet/config/v1beta1"
	kjson "sigs.k8s.io/json"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/redact"
)

func (c *conversion) convertKubeProxy() {
	if !c.observed.Available || c.config.Proxy.Disabled {
		return
	}
	settings := without(c.observed.Revisions[cluster.KubeProxy],
		cluster.VersionKey, cluster.UnfinishedKey, cluster.PreviousEndpointKey, "imageRepository")
	mode := settings[cluster.ProxyModeKey]
	c.config.Proxy.Disabled = mode == "" && !c.Managed
	c.spec.Network.ProxyMode = unlessDefault(mode, cluster.DefaultProxyMode)
	document, unfit := nest[proxyv1alpha1.KubeProxyConfiguration](without(settings, cluster.ProxyModeKey))
	c.spec.Kubeadm.KubeProxyConfiguration = rawUnlessEmpty(document)
	c.omitSettings("", cluster.KubeProxy, unfit)
}

// convertKubelets declares what most kubelets have for the cluster, and what a host has beyond that for its pool.
func (c *conversion) convertKubelets() {
	if c.hasCloudProvider() {
		c.spec.CloudProvider = v1alpha1.CloudExternal
	}
	implied := []string{cluster.VersionKey, "cgroupDriver"}
	if c.spec.SignKubeletCertificates {
		implied = append(implied, "serverTLSBootstrap")
	}
	hosts := c.hostsWhere(func(h Host) bool { return c.observed.Hosts[h.Name].Revisions[cluster.Kubelet] != nil })
	if len(hosts) == 0 {
		return
	}
	var all []cluster.Settings
	for _, h := range hosts {
		all = append(all, without(c.observed.Hosts[h.Name].Revisions[cluster.Kubelet], implied...))
	}
	shared := c.chooseSharedKubelet(all)
	c.spec.Kubeadm.KubeletConfiguration = rawUnlessEmpty(shared)
	for i, h := range hosts {
		document, unfit := nest[kubeletv1beta1.KubeletConfiguration](all[i])
		patch, _ := jsonpatch.CreateMergePatch(shared, document) // both are JSON objects
		c.perHost[h.Name].KubeletConfiguration = rawUnlessEmpty(patch)
		c.omitSettings(h.Name, cluster.Kubelet, unfit)
		c.omitKubeletFlags(h)
	}
}

// chooseSharedKubelet prefers the configuration that Pando last uploaded to the cluster, if it can be told.
func (c *conversion) chooseSharedKubelet(all []cluster.Settings) []byte {
	usual, unanimous := sharedSettings(all)
	tried := map[string]bool{}
	for _, settings := range slices.Concat([]cluster.Settings{usual, unanimous}, all) {
		if digest := cluster.Digest(settings); !tried[digest] {
			tried[digest] = true
			document, _ := nest[kubeletv1beta1.KubeletConfiguration](settings)
			if c.spec.Kubeadm.KubeletConfiguration = rawUnlessEmpty(document); c.isRecorded("kubeletConfiguration") {
				return document
			}
		}
	}
	document, _ := nest[kubeletv1beta1.KubeletConfiguration](usual)
	return document
}

// sharedSettings returns the keys that all have: each with its most common value, and those that have only one.
func sharedSettings(all []cluster.Settings) (usual, unanimous cluster.Settings) {
	usual, unanimous = cluster.Settings{}, cluster.Settings{}
	for key := range all[0] {
		counts, most, present := map[string]int{}, all[0][key], 0
		for _, settings := range all {
			if value, set := settings[key]; set {
				present++
				if counts[value]++; counts[value] > counts[most] {
					most = value
				}
			}
		}
		if present == len(all) {
			usual[key] = most
		}
		if counts[most] == len(all) {
			unanimous[key] = most
		}
	}
	return usual, unanimous
}

func (c *conversion) hasCloudProvider() bool {
	if c.Managed {
		return c.first.Setup.Record.Settings[cluster.CloudProviderField] != ""
	}
	return !slices.ContainsFunc(c.nodes(),
		func(h Host) bool { return !slices.Contains(h.Foreign.KubeletArguments, "--cloud-provider=external") })
}

// omitKubeletFlags lists the flags that a host which joins later would not get.
func (c *conversion) omitKubeletFlags(h Host) {
	everyNode := []string{
		"node-ip", "address", "hostname-override", "config", "kubeconfig", "bootstrap-kubeconfig",
		"container-runtime-endpoint", "pod-infra-container-image",
		"register-with-taints", // kubeadm sets it from the host's taints
	}
	if c.spec.CloudProvider != "" {
		everyNode = append(everyNode, "cloud-provider")
	}
	for _, name := range c.observed.Hosts[h.Name].KubeletFlags {
		if !slices.Contains(everyNode, name) {
			c.omit(h.Name, "the kubelet's flag --"+name+" stays, but new hosts do not get it", "")
		}
	}
}

func (c *conversion) omitSettings(hostName string, component cluster.Component, keys []string) {
	for _, key := range keys {
		c.omit(hostName, string(component)+": "+key+" may be secret, or is unknown to this release of Pando", "")
	}
}

func without(settings cluster.Settings, keys ...string) cluster.Settings {
	rest := maps.Clone(settings)
	for _, key := range keys {
		delete(rest, key)
	}
	return rest
}

// nest turns a component's settings back into its configuration, which has the type T, as JSON.
// It also returns the keys that it left out: those that T lacks, and those that may be secret.
func nest[T any](settings cluster.Settings) (document []byte, unfit []string) {
	document = []byte("{}")
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		value := settings[key]
		field := fieldOf[T](key, value)
		if field == nil || redact.IsSecretSetting(key, value) || strings.HasPrefix(value, "sha256:") {
			unfit = append(unfit, key)
			continue
		}
		document, _ = jsonpatch.MergePatch(document, field) // both are JSON objects
	}
	return document, unfit
}

// fieldOf returns a document with just one setting, or nil. Only the type can tell which dots of the key are part of
// a name, as in evictionHard.memory.available, and whether a value such as 10 is text.
func fieldOf[T any](key, value string) []byte {
	for depth := strings.Count(key, ".") + 1; depth > 0; depth-- {
		for _, document := range [][]byte{[]byte(value), encode(value)} {
			if !json.Valid(document) {
				continue
			}
			for _, name := range slices.Backward(strings.SplitN(key, ".", depth)) {
				document = encode(map[string]json.RawMessage{name: document})
			}
			if unknown, err := kjson.UnmarshalStrict(document, new(T)); err == nil && len(unknown) == 0 {
				return document
			}
		}
	}
	return nil
}
