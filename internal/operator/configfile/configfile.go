// Package configfile parses the operator's config file.
package configfile

import (
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pando-k8s/pando/internal/tenancy"
	"github.com/pando-k8s/pando/manifest"
)

// Settings is the schema of the file.
type Settings struct {
	tenancy.Config `json:",inline"`
	// DownloadHosts has path.Match patterns for the hosts that the operator may reach over HTTP.
	DownloadHosts []string `json:"downloadHosts,omitempty"`
}

// Config is a valid config file. It is immutable.
type Config struct {
	// Settings includes the defaults.
	Settings Settings
	Rules    *tenancy.Rules
	// Empty is set if the file sets nothing, or if there is none.
	Empty bool
}

// Parse reports every error with its line.
// clusterScoped, which may be nil, says which kinds are known not to be namespaced.
func Parse(name string, data []byte, clusterScoped func(schema.GroupVersionKind) bool) (*Config, error) {
	var settings Settings
	if err := manifest.Decode(name, data, &settings); err != nil {
		return nil, err
	}
	rules, invalid := tenancy.NewRules(settings.Config, clusterScoped)
	var errs []error
	for _, field := range append(invalid, tenancy.CheckPatterns("downloadHosts", settings.DownloadHosts)...) {
		errs = append(errs, &manifest.Error{Position: manifest.Locate(name, data, field.Path...), Err: field})
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	empty := reflect.ValueOf(settings).IsZero()
	settings.Config = rules.Config
	return &Config{Settings: settings, Rules: rules, Empty: empty}, nil
}

// MayDownload reports whether the operator may reach host, which includes the port if its URL has one.
func (c *Config) MayDownload(host string) bool {
	return slices.ContainsFunc(c.Settings.DownloadHosts, func(pattern string) bool {
		matched, _ := path.Match(pattern, strings.ToLower(host)) // Parse has checked the pattern
		return matched
	})
}

// Emptied returns the error for a file that sets nothing and replaces one that did. A failed render looks like that,
// and the defaults would copy kinds that were not watched, and remove inherited labels.
func Emptied(name string) error {
	return fmt.Errorf("%s is empty or sets nothing, unlike the config before it; "+
		"restore it or, to go back to the defaults, write out their watches and labelKeys", name)
}
