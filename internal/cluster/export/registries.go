package export

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	corev1 "k8s.io/api/core/v1"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/addon"
	"github.com/pando-k8s/pando/internal/cluster/host"
	"github.com/pando-k8s/pando/internal/redact"
)

// loginsSecret is the name that the Cluster gives to the Secret with the registries' logins.
const loginsSecret = "registry-logins"

// convertRegistries leaves out a registry that it cannot express in full. Pando then leaves its file alone.
func (c *conversion) convertRegistries() {
	byName := map[string]host.SetupRegistry{}
	for _, h := range c.nodes() {
		for _, registry := range h.Setup.Registries {
			byName[registry.Name] = registry
		}
	}
	logins := addon.Data{Files: map[string][]byte{corev1.DockerConfigJsonKey: c.first.Setup.RegistryLogins}}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		found := byName[name]
		registry, lost := parseRegistry(found)
		if slices.ContainsFunc(c.nodes(), func(h Host) bool { return !slices.Contains(h.Setup.Registries, found) }) {
			lost = "differs from host to host"
		}
		if lost != "" {
			c.omit("", found.Folder+"/hosts.toml "+lost,
				"it stays on the hosts; to give it to new ones, add it to spec.files")
			continue
		}
		if _, err := logins.RegistryLogin(name); err == nil {
			registry.SecretRef, c.hidden[loginsSecret] = &v1alpha1.SecretRef{Name: loginsSecret}, logins
			c.omit("", "the login for "+name+" is secret",
				"put it in the "+corev1.DockerConfigJsonKey+" of the Secret "+loginsSecret)
		}
		c.spec.Registries = append(c.spec.Registries, registry)
	}
}

// hostsFile has the keys of containerd's hosts.toml that a Registry can stand for.
type hostsFile struct {
	Server string
	CA     string
	Host   map[string]struct {
		Capabilities []string
		CA           string
		SkipVerify   bool `toml:"skip_verify"`
		OverridePath bool `toml:"override_path"`
	}
}

// parseRegistry also says what the file has that a Registry has not. That names no value, since one may be secret.
func parseRegistry(found host.SetupRegistry) (registry v1alpha1.Registry, lost string) {
	var file hostsFile
	meta, err := toml.Decode(found.Hosts, &file)
	switch {
	case err != nil || redact.LooksSecret(found.Hosts) || redact.LooksSecret(found.CA):
		return registry, "has a login, or values that spec.registries has no place for"
	case len(meta.Undecoded()) > 0:
		key := meta.Undecoded()[0]
		return registry, "sets " + key[min(2, len(key)-1)]
	case !slices.Contains([]string{"", "https://" + found.Name, "https://registry-1." + found.Name}, file.Server):
		return registry, "sets server"
	}
	registry.Name = found.Name
	authorities := []string{file.CA}
	for _, key := range meta.Keys() {
		if len(key) != 2 || key[0] != "host" {
			continue
		}
		mirror := file.Host[key[1]]
		parsed, err := url.Parse(key[1])
		switch {
		case mirror.SkipVerify:
			return registry, "sets skip_verify"
		case err != nil || mirror.OverridePath != strings.HasPrefix(parsed.Path, "/v2/"):
			return registry, "has a mirror whose path spec.registries would read otherwise"
		case mirror.Capabilities != nil && !slices.Contains(mirror.Capabilities, "resolve"):
			return registry, "limits a mirror's capabilities"
		}
		registry.Mirrors, authorities = append(registry.Mirrors, key[1]), append(authorities, mirror.CA)
	}
	if slices.ContainsFunc(authorities, func(ca string) bool { return ca != "" && ca != found.Folder+"/ca.crt" }) {
		return registry, "names a CA in another file than ca.crt"
	}
	if slices.Max(authorities) != "" {
		registry.CA = found.CA
	}
	return registry, ""
}
