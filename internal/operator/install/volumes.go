package install

import corev1 "k8s.io/api/core/v1"

// Claims name the PersistentVolumeClaims, in the operator's namespace, behind its --bundle-dir and --backup-dir.
type Claims struct{ Bundles, Backups string }

// mountForClusters gives the operator a cache to build bundles in, and the claims.
func mountForClusters(pod *corev1.PodSpec, claims Claims) {
	container := &pod.Containers[0]
	mount := func(name, path string, readOnly bool, source corev1.VolumeSource) {
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: source})
		at := corev1.VolumeMount{Name: name, MountPath: path, ReadOnly: readOnly}
		container.VolumeMounts = append(container.VolumeMounts, at)
	}
	claim := func(name, claim, flag string, readOnly bool) {
		if path := "/var/lib/pando/" + name; claim != "" {
			source := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim, ReadOnly: readOnly}
			mount(name, path, readOnly, corev1.VolumeSource{PersistentVolumeClaim: source})
			container.Args = append(container.Args, flag+"="+path)
		}
	}
	// Bundles and snapshots of etcd both outgrow the limit of /tmp.
	const cache = "/var/cache/pando"
	mount("cache", cache, false, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	container.Env = append(container.Env, corev1.EnvVar{Name: "XDG_CACHE_HOME", Value: cache},
		corev1.EnvVar{Name: "TMPDIR", Value: cache})
	claim("bundles", claims.Bundles, "--bundle-dir", true)
	claim("backups", claims.Backups, "--backup-dir", false)
}
