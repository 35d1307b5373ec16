package host

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/pando-k8s/pando/internal/cluster/versions"
)

// checkContainerd lists the settings that Pando's configuration and the spec's drop-ins would drop, and blocks the
// adoption if containers depend on one. It shows no values, since those of registries may be passwords.
func (a *adoptionCheck) checkContainerd(r *installRecord) {
	r.ContainerdMajor = major(strings.Join(a.report["containerd-version"], ""))
	own, pause, err := a.ownContainerdSettings()
	a.blockIf(err != nil, "check what `containerd config dump` prints",
		"its containerd's configuration is not valid TOML")
	r.PauseImage = pause
	var kept []tomlSetting
	for _, f := range a.declaredFiles {
		if settings, err := parseTOML([]byte(f.content)); err == nil && IsContainerdDropIn(f.path) {
			kept = append(kept, settings...)
		}
	}
	var lost []string
	for _, s := range own {
		if !slices.ContainsFunc(kept, s.sameValue) && !slices.Contains(lost, s.key) {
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

// ownContainerdSettings returns the settings that Pando's configuration lacks, and the pause image.
func (r report) ownContainerdSettings() (own []tomlSetting, pause string, err error) {
	live, err := parseTOML(r.blob("containerd-config"))
	if err != nil {
		return nil, "", err
	}
	defaults, err := parseTOML(r.blob("containerd-defaults"))
	setByPando := []string{"SystemdCgroup", "systemdCgroup", "restrict_oom_score_adj", "imports", "version"}
	for _, s := range live {
		switch {
		case s.key == "sandbox_image" || s.key == "sandbox":
			pause = s.value
		case !s.isDefault(defaults) && !slices.Contains(setByPando, s.key):
			own = append(own, s)
		}
	}
	return own, pause, err
}

// containerdDropIn returns a drop-in with the settings that Pando's configuration lacks. It is empty without any, and
// before containerd 2.1, where a drop-in would replace all settings of the plugins that it names.
func (r report) containerdDropIn() (string, error) {
	own, _, err := r.ownContainerdSettings()
	if len(own) == 0 || versions.Older(versions.Number(strings.Join(r["containerd-version"], "")), "2.1") {
		return "", err
	}
	root := map[string]any{"version": 3}
	for _, s := range own {
		table := root
		for _, name := range s.table {
			inner, exists := table[name].(map[string]any)
			if !exists {
				inner = map[string]any{}
				table[name] = inner
			}
			table = inner
		}
		table[s.key] = s.parsed
	}
	text, err := toml.Marshal(root)
	return string(text), err
}

// tomlSetting is one value of a TOML document, as it was parsed and as fmt prints it.
type tomlSetting struct {
	table      []string
	key, value string
	parsed     any
}

// parseTOML returns the settings of a document, sorted by table and key.
func parseTOML(text []byte) ([]tomlSetting, error) {
	var root map[string]any
	err := toml.Unmarshal(text, &root)
	return settingsIn(nil, root), err
}

func settingsIn(path []string, table map[string]any) (settings []tomlSetting) {
	for _, key := range slices.Sorted(maps.Keys(table)) {
		if inner, isTable := table[key].(map[string]any); isTable {
			settings = append(settings, settingsIn(append(slices.Clip(path), key), inner)...)
			continue
		}
		value := fmt.Sprint(table[key])
		if duration, err := time.ParseDuration(value); err == nil && value != "0" {
			value = duration.String()
		}
		settings = append(settings, tomlSetting{path, key, value, table[key]})
	}
	return settings
}

func (s tomlSetting) sameValue(other tomlSetting) bool {
	return s.key == other.key && s.value == other.value
}

// isDefault compares a setting with the default in its own table. If there is none, as for an added runtime or a table
// that containerd has migrated from an older format, a default of the same name in any table will do.
func (s tomlSetting) isDefault(defaults []tomlSetting) bool {
	// These spell out what containerd does when they are empty, or what Pando sets.
	spelledOut := strings.EqualFold(s.key, "BinaryName") && (s.value == binDir+"runc" || s.value == "runc") ||
		s.key == "level" && s.value == "info"
	if spelledOut || slices.Contains([]string{"", "0", "[]", registriesDir}, s.value) {
		return true
	}
	samePlace := func(d tomlSetting) bool { return slices.Equal(d.table, s.table) && d.key == s.key }
	if i := slices.IndexFunc(defaults, samePlace); i >= 0 {
		return defaults[i].value == s.value
	}
	return s.value == "false" || slices.ContainsFunc(defaults, s.sameValue)
}
