package validate

import (
	"crypto/x509"
	"path"
	"regexp"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

var (
	registryPattern = regexp.MustCompile(`^(_default|[A-Za-z0-9][A-Za-z0-9.-]*(:[0-9]+)?)$`)
	etcdTagPattern  = regexp.MustCompile(`^v?3\.[0-9]+\.[0-9]+(-[A-Za-z0-9.-]+)?$`)
	pinPattern      = regexp.MustCompile(`^v?[0-9]+\.[0-9]+\.[0-9]+$`)
	modePattern     = regexp.MustCompile(`^0?[0-7]{3}$`)
	sha256Pattern   = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

func (e *Errors) registries(at Path, registries []v1alpha1.Registry) {
	seen := map[string]bool{}
	for i, registry := range registries {
		at := at.Index(i)
		if !registryPattern.MatchString(registry.Name) {
			e.Add(at.To("name"), "%q is not a registry such as docker.io", registry.Name)
		}
		e.unique(seen, at.To("name"), registry.Name)
		for j, mirror := range registry.Mirrors {
			e.url(at.To("mirrors").Index(j), mirror)
		}
		if registry.CA != "" && !x509.NewCertPool().AppendCertsFromPEM([]byte(registry.CA)) {
			e.Add(at.To("ca"), "contains no PEM certificate")
		}
		if ref := registry.SecretRef; ref != nil {
			e.secretName(at.To("secretRef", "name"), ref.Name)
			if registry.Name == "_default" {
				e.Add(at.To("secretRef"), "a login is for one registry, so name that registry")
			}
		}
	}
}

func (e *Errors) proxy(at Path, proxy v1alpha1.Proxy) {
	if proxy.HTTP != "" {
		e.url(at.To("http"), proxy.HTTP)
	}
	if proxy.HTTPS != "" {
		e.url(at.To("https"), proxy.HTTPS)
	}
	for i, name := range proxy.NoProxy {
		if name == "" || !printable(name) {
			e.Add(at.To("noProxy").Index(i), "%q is not a name or a range", name)
		}
	}
}

func (e *Errors) files(at Path, files []v1alpha1.File) {
	seen := map[string]bool{}
	for i, file := range files {
		at := at.Index(i)
		e.AbsolutePath(at.To("path"), file.Path)
		e.unique(seen, at.To("path"), file.Path)
		if file.Mode != "" && !modePattern.MatchString(file.Mode) {
			e.Add(at.To("mode"), `%q is not a mode such as "0644"`, file.Mode)
		}
		e.roles(at.To("roles"), file.Roles)
		if ref := file.SecretRef; ref != nil {
			e.secretName(at.To("secretRef", "name"), ref.Name)
			if file.Content != "" {
				e.Add(at.To("secretRef"), "content is set too; keep one")
			}
		}
	}
}

func (e *Errors) secretName(at Path, name string) {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		e.Add(at, "%q is not the name of a Secret", name)
	}
}

// AbsolutePath checks a path on the hosts.
func (e *Errors) AbsolutePath(at Path, name string) {
	if !path.IsAbs(name) || path.Clean(name) != name || name == "/" || strings.ContainsFunc(name, unicode.IsControl) {
		e.Add(at, "%q is not a plain absolute path", name)
	}
}

func (e *Errors) addons(at Path, addons []v1alpha1.ClusterAddon) {
	seen := map[string]bool{}
	for i, addon := range addons {
		at := at.Index(i)
		if len(validation.IsDNS1123Label(addon.Name)) > 0 {
			e.Add(at.To("name"), "%q is not a name: use 1 to 63 lower-case letters, digits and '-'", addon.Name)
		}
		e.unique(seen, at.To("name"), addon.Name)
		oneOf(e, at.To("state"), addon.State, v1alpha1.StatePresent, v1alpha1.StateAbsent)
		e.sources(at.To("sources"), addon.Sources)
		e.vars(at.To("vars"), addon.Vars)
		switch {
		case addon.State == v1alpha1.StateAbsent:
		case countTrue(addon.Manifests != "", addon.URL != "", len(addon.Sources) > 0) != 1:
			e.Add(at, "needs either manifests or url, or else sources")
		case addon.URL != "":
			e.url(at.To("url"), addon.URL)
			if !sha256Pattern.MatchString(addon.SHA256) {
				e.Add(at.To("sha256"), "a url needs the SHA-256 of its content, as 64 hex digits")
			}
		case addon.SHA256 != "":
			e.Add(at.To("sha256"), "goes with url only")
		}
	}
}
