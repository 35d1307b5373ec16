package export

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
	"github.com/pando-k8s/pando/internal/redact"
)

const kubeadmAPI = "kubeadm.k8s.io/v1beta4"

// hasEtcdService reports whether etcd runs as Kubespray's service, which an adoption turns into static pods.
func (c *conversion) hasEtcdService() bool {
	return !c.Managed && c.first.Foreign.Kubespray &&
		slices.ContainsFunc(c.Hosts, func(h Host) bool { return h.Foreign.Etcd != nil })
}

func (c *conversion) convertEtcd() {
	etcd := &c.config.Etcd
	if c.hasEtcdService() {
		service := c.hostsWhere(func(h Host) bool { return h.Foreign.Etcd != nil })[0].Foreign.Etcd
		etcd.External, etcd.Local = nil, &kubeadm.LocalEtcd{DataDir: service.DataDir}
		etcd.Local.ImageTag = service.Version + "-0"
		for _, name := range slices.Sorted(maps.Keys(service.Flags)) {
			etcd.Local.ExtraArgs = append(etcd.Local.ExtraArgs, kubeadm.Arg{Name: name, Value: service.Flags[name]})
		}
	}
	if local := etcd.Local; local != nil {
		c.spec.Etcd.Version, local.ImageTag = local.ImageTag, ""
		local.DataDir = unlessDefault(local.DataDir, kubeadm.DefaultEtcdDir)
	}
	if c.Managed { // the ConfigMap has the tag that runs, pinned or not
		c.spec.Etcd.Version = ""
		for _, h := range c.nodes() {
			c.spec.Etcd.Version = cmp.Or(c.spec.Etcd.Version,
				c.observed.Hosts[h.Name].Revisions[cluster.Etcd][cluster.TagKey])
		}
	}
}

// convertClusterConfiguration comes after all that takes its own fields out of the configuration.
func (c *conversion) convertClusterConfiguration() {
	config := &c.config
	config.TypeMeta, config.KubernetesVersion, config.CertificatesDir = metav1.TypeMeta{}, "", ""
	config.ClusterName = unlessDefault(config.ClusterName, c.Cluster.Name)
	config.APIServer.ExtraVolumes = slices.DeleteFunc(config.APIServer.ExtraVolumes, func(v kubeadm.Volume) bool {
		declared := slices.ContainsFunc(c.spec.Files, func(f v1alpha1.File) bool { return f.Path == v.HostPath })
		return declared && strings.HasPrefix(v.Name, "pando-file-")
	})
	c.convertEncryption()
	c.convertDNS()
	c.setClusterConfiguration(c.withoutDefaults())
	if c.dropSecretSettings() {
		c.setClusterConfiguration(c.withoutDefaults())
	}
}

func (c *conversion) convertEncryption() {
	args := &c.config.APIServer.ExtraArgs
	i := slices.IndexFunc(*args, func(a kubeadm.Arg) bool { return a.Name == encryptionFlag })
	if i < 0 {
		c.spec.EncryptSecrets = new(false)
	} else if c.isOwnKey((*args)[i].Value) {
		*args = slices.Delete(*args, i, i+1)
	}
}

func (c *conversion) convertDNS() {
	dns := &c.config.DNS
	switch {
	case c.Managed:
		dns.ImageTag = c.observed.Revisions[cluster.CoreDNS][cluster.TagKey]
	case c.first.Foreign.Kubespray || !c.HasCoreDNS:
		dns.Disabled, dns.ImageRepository, dns.ImageTag = true, "", ""
		c.omit("", "the cluster's DNS is not kubeadm's, and keeps running as it is",
			"upgrade it yourself, or add it to spec.addons")
	}
}

// withoutDefaults takes out what kubeadm filled in. A spec may have spelt some of it out, though, and Pando has
// recorded a digest of what the spec said. So it returns the form that has that digest, or else the shortest.
func (c *conversion) withoutDefaults() kubeadm.ClusterConfiguration {
	const year = 365 * 24 * time.Hour
	clearPeriod := func(period **metav1.Duration, standard time.Duration) {
		if *period != nil && (*period).Duration == standard {
			*period = nil
		}
	}
	type config = kubeadm.ClusterConfiguration
	forms := []config{c.config}
	for _, shorten := range []func(*config){
		func(f *config) { f.Networking.DNSDomain = unlessDefault(f.Networking.DNSDomain, "cluster.local") },
		func(f *config) { f.ImageRepository = unlessDefault(f.ImageRepository, kubeadm.DefaultImageRepository) },
		func(f *config) { f.EncryptionAlgorithm = unlessDefault(f.EncryptionAlgorithm, "RSA-2048") },
		func(f *config) { clearPeriod(&f.CertificateValidityPeriod, year) },
		func(f *config) { clearPeriod(&f.CACertificateValidityPeriod, 10*year) },
		func(f *config) {
			if e := f.Etcd.External; e != nil && slices.Equal(e.HTTPEndpoints, e.Endpoints) {
				f.Etcd.External = new(*e)
				f.Etcd.External.HTTPEndpoints = nil
			}
		},
	} {
		shorter := slices.Clone(forms)
		for i := range shorter {
			shorten(&shorter[i])
		}
		forms = append(shorter, forms...)
	}
	for _, form := range forms {
		if c.setClusterConfiguration(form); c.isRecorded("clusterConfiguration") {
			return form
		}
	}
	return forms[0]
}

// isRecorded reports whether a field of spec.kubeadm is now the one that Pando last uploaded to the cluster.
func (c *conversion) isRecorded(field string) bool {
	recorded := c.observed.Revisions[cluster.KubeadmConfig][field]
	if recorded == "" {
		return false
	}
	config, _ := kubeadm.New(c.Cluster)
	return config.Revisions(nil)[cluster.KubeadmConfig][field] == recorded
}

func (c *conversion) setClusterConfiguration(config kubeadm.ClusterConfiguration) {
	if external := config.Etcd.External; external != nil {
		if c.spec.Etcd.External = nil; len(external.HTTPEndpoints) == 0 {
			c.spec.Etcd.External, config.Etcd.External = &external.ExternalEtcd, nil
		}
	}
	c.spec.Kubeadm.ClusterConfiguration = rawUnlessEmpty(withoutEmptyObjects(encode(config)))
}

// withoutEmptyObjects drops the fields that are left with nothing in them, outside lists.
func withoutEmptyObjects(document json.RawMessage) json.RawMessage {
	var fields map[string]json.RawMessage
	if json.Unmarshal(document, &fields) != nil {
		return document
	}
	for name, field := range fields {
		if fields[name] = withoutEmptyObjects(field); string(fields[name]) == "{}" {
			delete(fields, name)
		}
	}
	return encode(fields)
}

// dropSecretSettings takes out the flags and variables that may be secret, and reports whether there were any.
func (c *conversion) dropSecretSettings() (dropped bool) {
	for _, pod := range c.podConfigs() {
		// The plan's lines would quote a flag that only some manifests have.
		for _, h := range c.Hosts {
			for _, flag := range parseStaticPod(h.Foreign.Manifests[pod.component]).flags {
				if mayBeSecret(flag.Name, flag.Value) {
					c.secrets.Add(flag.Value)
				}
			}
		}
		isSecret := func(name, value, field string) bool {
			if !mayBeSecret(strings.TrimLeft(name, "-$"), value) {
				return false
			}
			c.secrets.Add(value)
			c.omit("", string(pod.component)+": "+name+" may be secret",
				"add it to that component's "+field+" in spec.kubeadm.clusterConfiguration")
			dropped = true
			return true
		}
		*pod.args = slices.DeleteFunc(*pod.args,
			func(a kubeadm.Arg) bool { return isSecret("--"+a.Name, a.Value, "extraArgs") })
		*pod.envs = slices.DeleteFunc(*pod.envs,
			func(e corev1.EnvVar) bool { return isSecret("$"+e.Name, e.Value, "extraEnvs") })
	}
	return dropped
}

func mayBeSecret(name, value string) bool {
	return value != "" && redact.IsSecretName(name) || redact.LooksSecret(value)
}

// encode returns the JSON of a value whose type has nothing that JSON cannot express.
func encode[T any](value T) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

func rawUnlessEmpty(document []byte) *runtime.RawExtension {
	if string(document) == "{}" {
		return nil
	}
	return &runtime.RawExtension{Raw: document}
}
