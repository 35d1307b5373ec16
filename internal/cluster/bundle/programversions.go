package bundle

import (
	"cmp"
	"debug/buildinfo"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster/versions"
)

// Versions are the release numbers of the programs that can be updated apart from Kubernetes.
// One that is empty is unknown, as all are in the bundles of earlier releases.
type Versions struct {
	Containerd string `json:"containerd,omitempty"`
	Runc       string `json:"runc,omitempty"`
	CNIPlugins string `json:"cniPlugins,omitempty"`
}

// record records the version of the project that a file of the bundle stands for.
func (v *Versions) record(file, version string) {
	switch file {
	case "bin/containerd":
		v.Containerd = cmp.Or(version, v.Containerd)
	case "bin/runc":
		v.Runc = cmp.Or(version, v.Runc)
	case "cni/bridge":
		v.CNIPlugins = cmp.Or(version, v.CNIPlugins)
	}
}

// check fills in the versions that were asked for, and fails where a program says that it is another.
func (v *Versions) check(asked Components) error {
	one := func(name string, found *string, asked string) error {
		if asked = versions.Number(asked); *found != "" && asked != "" && *found != asked {
			return fmt.Errorf("it has %s %s, and %s is asked for", name, *found, asked)
		}
		*found = cmp.Or(*found, asked)
		return nil
	}
	return errors.Join(one("containerd", &v.Containerd, asked.Containerd), one("runc", &v.Runc, asked.Runc),
		one("cni-plugins", &v.CNIPlugins, asked.CNIPlugins))
}

var (
	releasePattern      = regexp.MustCompile(`^v[1-9][0-9]*\.[0-9]+\.[0-9]+(\+.*)?$`)
	linkedVersionFlag   = regexp.MustCompile(`Version=(v?[0-9]+\.[0-9]+\.[0-9]+)`)
	versionedModuleRoot = regexp.MustCompile(
		`^github\.com/(containerd/containerd|opencontainers/runc|containernetworking/plugins)`)
)

// builtVersion reads a program's release number from Go's build information, or returns "".
// The program is not run, since it may be for another architecture.
func builtVersion(path string) string {
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return ""
	}
	for _, module := range append(info.Deps, &info.Main) {
		if strings.HasPrefix(info.Path, module.Path) && versionedModuleRoot.MatchString(module.Path) &&
			releasePattern.MatchString(module.Version) {
			return versions.Number(module.Version)
		}
	}
	for _, setting := range info.Settings {
		if match := linkedVersionFlag.FindStringSubmatch(setting.Value); match != nil && setting.Key == "-ldflags" {
			return versions.Number(match[1])
		}
	}
	return ""
}
