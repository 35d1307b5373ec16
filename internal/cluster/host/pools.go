package host

import (
	"cmp"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
)

const (
	modulesFile = "/etc/modules-load.d/pando-pool.conf"
	sysctlsFile = "/etc/sysctl.d/99-zz-pando-pool.conf"
	// kernelReader stands in a host's list of pending restarts until those two files have taken effect.
	kernelReader = "kernel"
)

// poolOf returns the zero Pool for a host that has none.
func (rs *ResolvedSpec) poolOf(host *cluster.Host) v1alpha1.Pool {
	for _, pool := range rs.Declared.Pools {
		if pool.Name == host.Pool {
			return pool
		}
	}
	return v1alpha1.Pool{}
}

// declaredFiles returns the host's files from its pool and from spec.files.
func (rs *ResolvedSpec) declaredFiles(host *cluster.Host) (files []file) {
	for _, declared := range slices.Concat(rs.poolOf(host).Files, rs.Declared.Files) {
		selected := len(declared.Roles) == 0 ||
			host.ControlPlane && slices.Contains(declared.Roles, v1alpha1.RoleControlPlane) ||
			host.Etcd && slices.Contains(declared.Roles, v1alpha1.RoleEtcd) ||
			host.Worker && slices.Contains(declared.Roles, v1alpha1.RoleWorker)
		if !selected || slices.ContainsFunc(files, func(f file) bool { return f.path == declared.Path }) {
			continue
		}
		f := file{path: declared.Path, content: declared.Content, reader: readerOf(declared.Path)}
		if mode, err := strconv.ParseUint(declared.Mode, 8, 9); err == nil {
			f.mode = cmp.Or(fs.FileMode(mode), noAccess)
		}
		files = append(files, f)
	}
	return files
}

// unknown reports whether the content of a file is in a Secret that is missing.
func (rs *ResolvedSpec) unknown(path string) bool {
	return slices.Contains(rs.UnknownFiles, path) || path == registryLoginsFile && rs.RegistryLogins == ""
}

// kernelFiles returns the files from which systemd loads a pool's modules and sets its sysctls at boot.
func kernelFiles(pool v1alpha1.Pool) (files []file) {
	if len(pool.KernelModules) > 0 {
		text := header + strings.Join(pool.KernelModules, "\n") + "\n"
		files = append(files, file{modulesFile, text, 0o644, kernelReader})
	}
	if len(pool.Sysctls) > 0 {
		text := header
		for _, key := range slices.Sorted(maps.Keys(pool.Sysctls)) {
			value := pool.Sysctls[key]
			text += key + " = " + value.String() + "\n"
		}
		files = append(files, file{sysctlsFile, text, 0o644, kernelReader})
	}
	return files
}
