package resolve

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/addon"
	"github.com/pando-k8s/pando/internal/cluster/host"
	"github.com/pando-k8s/pando/internal/cluster/validate"
)

// Secrets are the Secrets that are available to a Cluster, by name.
type Secrets map[string]addon.Data

// SecretNames lists the Secrets that a Cluster's files and registries name.
func SecretNames(spec v1alpha1.ClusterSpec) (names []string) {
	validate.EachFile(spec, func(_ validate.Path, file *v1alpha1.File, _ bool) {
		if file.SecretRef != nil {
			names = append(names, file.SecretRef.Name)
		}
	})
	for _, registry := range spec.Registries {
		if registry.SecretRef != nil {
			names = append(names, registry.SecretRef.Name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// fill gives resolved the content of its files and its registry logins, and returns what could not be read.
func (s Secrets) fill(resolved *host.ResolvedSpec) (errs validate.Errors) {
	resolved.Declared = *resolved.Declared.DeepCopy()
	validate.EachFile(resolved.Declared, func(at validate.Path, file *v1alpha1.File, _ bool) {
		if file.SecretRef == nil {
			return
		}
		content, err := s.content(*file)
		if file.Content = string(content); err != nil {
			errs.Add(at.To("secretRef"), "%v", err)
			resolved.UnknownFiles = append(resolved.UnknownFiles, file.Path)
		}
	})
	config, complete := addon.DockerConfig{Auths: map[string]authn.AuthConfig{}}, true
	for i, registry := range resolved.Declared.Registries {
		// Package validate refuses a name with a login in it, which the errors here would repeat.
		if registry.SecretRef == nil || strings.Contains(registry.Name, "@") {
			continue
		}
		secret, err := s.get(registry.SecretRef.Name)
		if err == nil {
			config.Auths[kubeletServerName(registry.Name)], err = secret.RegistryLogin(registry.Name)
		}
		if err != nil {
			errs.Add(validate.Path{"spec", "registries"}.Index(i).To("secretRef"), "%v", err)
			complete = false
		}
	}
	if complete && len(config.Auths) > 0 {
		text, _ := json.Marshal(config) // strings always encode
		resolved.RegistryLogins = string(text)
	}
	return errs
}

func (s Secrets) get(name string) (addon.Data, error) {
	secret, exists := s[name]
	if !exists {
		return secret, fmt.Errorf("there is no Secret %s", name)
	}
	return secret, nil
}

func (s Secrets) content(file v1alpha1.File) ([]byte, error) {
	secret, err := s.get(file.SecretRef.Name)
	if err != nil {
		return nil, err
	}
	key := file.SecretRef.Key
	switch keys := slices.Collect(maps.Keys(secret.Files)); {
	case key != "":
	case len(keys) == 1:
		key = keys[0]
	default:
		key = path.Base(file.Path)
	}
	content, exists := secret.Files[key]
	if !exists {
		return nil, fmt.Errorf("%s has no key %s", secret.Name, key)
	}
	return content, nil
}

// kubeletServerName returns the name under which the kubelet looks for a registry's login.
// Images without a registry, such as nginx, match only the address that `docker login` records.
func kubeletServerName(registry string) string {
	if registry == "docker.io" {
		return "https://index.docker.io/v1/"
	}
	return registry
}
