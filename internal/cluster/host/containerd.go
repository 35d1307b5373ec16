package host

import (
	"fmt"
	"path"
)

const (
	containerdConfigFile = "/etc/containerd/config.toml"
	containerdDropIns    = "/etc/containerd/conf.d/*.toml"
)

// IsContainerdDropIn reports whether containerd reads the file as a part of its configuration.
func IsContainerdDropIn(name string) bool {
	matches, _ := path.Match(containerdDropIns, name) // the pattern is valid
	return matches
}

func containerdConfig(t traits) string {
	imports := fmt.Sprintf("imports = [%q]\n", containerdDropIns)
	if t.noDropIns {
		imports = ""
	}
	if t.containerdMajor < 2 {
		return fmt.Sprintf(header+`version = 2
%s
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = %q
restrict_oom_score_adj = %t

[plugins."io.containerd.grpc.v1.cri".registry]
config_path = %q

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = {SystemdCgroup = true}
`, imports, t.pauseImage, t.confined, registriesDir)
	}
	return fmt.Sprintf(header+`version = 3
%s
[plugins."io.containerd.cri.v1.images".pinned_images]
sandbox = %q

[plugins."io.containerd.cri.v1.images".registry]
config_path = %q

[plugins."io.containerd.cri.v1.runtime"]
restrict_oom_score_adj = %t

[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"

[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.runc.options]
SystemdCgroup = true
`, imports, t.pauseImage, registriesDir, t.confined)
}
