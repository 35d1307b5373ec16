package host

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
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

// checkContainerd lists the settings that Pando's configuration would drop, and blocks the adoption if containers
// depend on one. It shows no values, since those of registries may be passwords.
func (a *adoptionCheck) checkContainerd(r *installRecord) {
	r.ContainerdMajor = major(strings.Join(a.report["containerd-version"], ""))
	live, liveErr := parseTOML(a.blob("containerd-config"))
	defaults, defaultsErr := parseTOML(a.blob("containerd-defaults"))
	a.blockIf(liveErr != nil || defaultsErr != nil, "check what `containerd config dump` prints",
		"its containerd's configuration is not valid TOML")
	setByPando := []string{"SystemdCgroup", "restrict_oom_score_adj", "imports", "version"}
	var lost []string
	for _, s := range live {
		switch {
		case s.key == "sandbox_image" || s.key == "sandbox":
			r.PauseImage = s.value
		case s.isDefault(defaults), slices.Contains([]string{"", "0", "false", "[]", registriesDir}, s.value):
		case !slices.Contains(setByPando, s.key) && !slices.Contains(lost, s.key):
			lost = append(lost, s.key)
		}
	}
	essential := []string{
		"root", "state", "address", "snapshotter", "default_runtime_name", "runtime_type", "BinaryName",
		"bin_dir", "bin_dirs", "conf_dir",
	}
	for _, key := range lost {
		a.blockIf(slices.Contains(essential, key), "Pando runs containerd with its default",
			"its containerd has its own %s", key)
		a.LostSettings = append(a.LostSettings, "containerd: "+key+" goes back to its default")
	}
	a.blockIf(a.has("containerd-argument"), "move them to /etc/containerd/config.toml",
		"its containerd is started with flags")
}

// tomlSetting is one value of a TOML document, as fmt prints it.
type tomlSetting struct{ table, key, value string }

// parseTOML returns the settings of a document, sorted by table and key.
func parseTOML(text []byte) ([]tomlSetting, error) {
	var root map[string]any
	err := toml.Unmarshal(text, &root)
	return settingsIn("", root), err
}

func settingsIn(path string, table map[string]any) (settings []tomlSetting) {
	for _, key := range slices.Sorted(maps.Keys(table)) {
		if inner, isTable := table[key].(map[string]any); isTable {
			settings = append(settings, settingsIn(path+"/"+key, inner)...)
		} else {
			settings = append(settings, tomlSetting{path, key, fmt.Sprint(table[key])})
		}
	}
	return settings
}

// isDefault compares a setting with the default in its own table. If there is none, as for an added runtime or a table
// that containerd has migrated from an older format, a default of the same name in any table will do.
func (s tomlSetting) isDefault(defaults []tomlSetting) bool {
	samePlace := func(d tomlSetting) bool { return d.table == s.table && d.key == s.key }
	if i := slices.IndexFunc(defaults, samePlace); i >= 0 {
		return defaults[i].value == s.value
	}
	return slices.ContainsFunc(defaults, func(d tomlSetting) bool { return d.key == s.key && d.value == s.value })
}
