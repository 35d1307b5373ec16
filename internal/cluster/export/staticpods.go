package export

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/host"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
)

const (
	encryptionFlag = "encryption-provider-config"
	// These are where Kubespray keeps the cluster's keys, etcd's, and that for Secrets.
	kubesprayPKIDir     = "/etc/kubernetes/ssl"
	kubesprayEtcdPKIDir = "/etc/ssl/etcd"
	kubesprayKeyFile    = kubeadm.PKIDir + "/secrets_encryption.yaml"
)

// derivedFlags follow from other fields of a Cluster, or from the host.
var derivedFlags = []string{
	"advertise-address", "service-cluster-ip-range", "cluster-cidr",
	"etcd-servers", "etcd-cafile", "etcd-certfile", "etcd-keyfile",
}

// staticPod is what a manifest passes to its program, and mounts for it.
type staticPod struct {
	flags   []kubeadm.Arg
	volumes []kubeadm.Volume
}

func parseStaticPod(manifest []byte) (parsed staticPod) {
	var pod corev1.Pod
	if yaml.Unmarshal(manifest, &pod) != nil || len(pod.Spec.Containers) == 0 {
		return parsed // the plan reports it
	}
	container := pod.Spec.Containers[0]
	for _, word := range slices.Concat(container.Command, container.Args) {
		name, value, valued := strings.Cut(strings.TrimLeft(word, "-"), "=")
		switch isFlag := strings.HasPrefix(word, "-"); {
		case isFlag && valued:
			parsed.flags = append(parsed.flags, kubeadm.Arg{Name: name, Value: value})
		case isFlag:
			parsed.flags = append(parsed.flags, kubeadm.Arg{Name: name, Value: "true"})
		case len(parsed.flags) > 0:
			parsed.flags[len(parsed.flags)-1].Value = word
		}
	}
	for _, mount := range container.VolumeMounts {
		for _, v := range pod.Spec.Volumes {
			if v.Name == mount.Name && v.HostPath != nil {
				parsed.volumes = append(parsed.volumes, kubeadm.Volume{
					Name: v.Name, HostPath: v.HostPath.Path, MountPath: mount.MountPath, ReadOnly: mount.ReadOnly,
					PathType: *cmp.Or(v.HostPath.Type, new(corev1.HostPathUnset)),
				})
			}
		}
	}
	return parsed
}

// hostPath returns where a path of the container is on the host, or "".
func (p staticPod) hostPath(inside string) (outside string) {
	longest := 0
	for _, v := range p.volumes {
		mount := path.Clean(v.MountPath)
		if rest, ok := strings.CutPrefix(inside+"/", mount+"/"); ok && len(mount) > longest {
			outside, longest = path.Join(v.HostPath, rest), len(mount)
		}
	}
	return outside
}

// podConfig points to the part of the ClusterConfiguration that is about one static pod. That of etcd has no volumes.
type podConfig struct {
	component cluster.Component
	args      *[]kubeadm.Arg
	envs      *[]corev1.EnvVar
	volumes   *[]kubeadm.Volume
}

func (c *conversion) podConfigs() []podConfig {
	server, manager, scheduler := &c.config.APIServer, &c.config.ControllerManager, &c.config.Scheduler
	pods := []podConfig{
		{cluster.APIServer, &server.ExtraArgs, &server.ExtraEnvs, &server.ExtraVolumes},
		{cluster.ControllerManager, &manager.ExtraArgs, &manager.ExtraEnvs, &manager.ExtraVolumes},
		{cluster.Scheduler, &scheduler.ExtraArgs, &scheduler.ExtraEnvs, &scheduler.ExtraVolumes},
	}
	if etcd := c.config.Etcd.Local; etcd != nil {
		pods = append(pods, podConfig{cluster.Etcd, &etcd.ExtraArgs, &etcd.ExtraEnvs, new([]kubeadm.Volume)})
	}
	return pods
}

// convertStaticPods makes kubeadm's configuration say what the manifests do, since people edit those by hand.
// On a cluster that Pando manages, such an edit is drift.
func (c *conversion) convertStaticPods() {
	if c.Managed {
		return
	}
	for _, pod := range c.podConfigs() {
		if c.first.Foreign.Manifests[pod.component] != nil && c.observed.Available {
			c.addManualEdits(pod)
		}
		*pod.args = slices.DeleteFunc(*pod.args, func(a kubeadm.Arg) bool {
			return slices.Contains(derivedFlags, a.Name)
		})
		*pod.volumes = slices.DeleteFunc(*pod.volumes, func(v kubeadm.Volume) bool {
			return c.hasEtcdService() && strings.HasPrefix(v.HostPath, kubesprayEtcdPKIDir)
		})
		for i := range *pod.args {
			(*pod.args)[i].Value = inPKIDir((*pod.args)[i].Value)
		}
		for i, v := range *pod.volumes {
			(*pod.volumes)[i].HostPath, (*pod.volumes)[i].MountPath = inPKIDir(v.HostPath), inPKIDir(v.MountPath)
		}
	}
}

// inPKIDir spells a path in Kubespray's folder of keys by the link to that folder, which is kubeadm's name for it.
func inPKIDir(file string) string {
	if rest, ok := strings.CutPrefix(file+"/", kubesprayPKIDir+"/"); ok {
		return path.Join(kubeadm.PKIDir, rest)
	}
	return file
}

// addManualEdits takes each flag and volume that was observed to differ from the draft, if all control planes agree.
func (c *conversion) addManualEdits(pod podConfig) {
	live := parseStaticPod(c.first.Foreign.Manifests[pod.component])
	settings := c.observed.Hosts[c.first.Name].Revisions[pod.component]
	if settings == nil {
		return
	}
	keys := slices.Sorted(maps.Keys(settings))
	for _, a := range *pod.args {
		keys = append(keys, "--"+a.Name) // it may have been removed
	}
	for _, key := range keys {
		if slices.ContainsFunc(c.controlPlanes(),
			func(h Host) bool { return c.observed.Hosts[h.Name].Revisions[pod.component][key] != settings[key] }) {
			continue
		}
		if name, ok := strings.CutPrefix(key, "--"); ok {
			*pod.args = withFlag(*pod.args, name, live.flags)
		}
		for _, v := range live.volumes {
			if key == "volume "+v.Name {
				others := slices.DeleteFunc(*pod.volumes, func(old kubeadm.Volume) bool { return old.Name == v.Name })
				*pod.volumes = append(others, v)
			}
		}
	}
}

// withFlag returns args with the values that a flag has in live.
func withFlag(args []kubeadm.Arg, name string, live []kubeadm.Arg) []kubeadm.Arg {
	only := func(list []kubeadm.Arg) []kubeadm.Arg {
		return slices.DeleteFunc(slices.Clone(list), func(a kubeadm.Arg) bool { return a.Name != name })
	}
	if slices.Equal(only(args), only(live)) {
		return args
	}
	return append(slices.DeleteFunc(args, func(a kubeadm.Arg) bool { return a.Name == name }), only(live)...)
}

// isOwnKey reports whether a file has the key for Secrets that Pando keeps,
// or will keep once it has adopted the cluster.
func (c *conversion) isOwnKey(file string) bool {
	declared := slices.ContainsFunc(c.first.Setup.Files, func(f host.SetupFile) bool {
		return f.Owned && f.Path == file
	})
	return c.Managed && file == kubeadm.EncryptionFile && !declared ||
		c.first.Foreign.Kubespray && file == kubesprayKeyFile
}
