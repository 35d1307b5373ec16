package install

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/internal/operator/configfile"
	"github.com/pando-k8s/pando/internal/operator/names"
	"github.com/pando-k8s/pando/manifest"
)

// ConfigFile is the text of a config file, and its name for messages. The zero value is none.
type ConfigFile struct {
	Name string
	Data []byte
}

func readConfig(ctx context.Context, server client.Reader, namespace, name string) (ConfigFile, error) {
	config := &corev1.ConfigMap{}
	err := server.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, config)
	if client.IgnoreNotFound(err) != nil {
		return ConfigFile{}, fmt.Errorf("read ConfigMap %s/%s: %w", namespace, name, err)
	}
	if data, ok := config.Data[names.ConfigKey]; ok {
		return ConfigFile{Name: fmt.Sprintf("ConfigMap %s/%s", namespace, name), Data: []byte(data)}, nil
	}
	return ConfigFile{}, nil
}

// LastGoodConfig returns the last config that the operator had in effect and that set anything, or none.
func (c *Cluster) LastGoodConfig(ctx context.Context) (ConfigFile, error) {
	return readConfig(ctx, c.Typed, names.Namespace, names.LastGoodConfig)
}

// empty reports whether f sets nothing. It is false for a file with errors, which rendering reports.
func (f ConfigFile) empty() bool {
	parsed, err := configfile.Parse(f.Name, f.Data, nil)
	return err == nil && parsed.Empty
}

// chooseConfig returns given, or else the config on the cluster. Neither may be an emptied one.
func (j *job) chooseConfig(ctx context.Context, given ConfigFile, accurate *accurate) (ConfigFile, error) {
	if !given.empty() {
		return given, nil
	}
	config, err := j.configOnCluster(ctx, accurate, given.Name == "")
	switch {
	case err != nil:
		return ConfigFile{}, err
	case given.Name == "":
		return config, nil
	case !config.empty():
		return ConfigFile{}, configfile.Emptied(given.Name)
	default:
		return given, nil
	}
}

// configOnCluster returns Pando's config, or the last good one if that was emptied, or else Accurate's if adopt is set.
func (j *job) configOnCluster(ctx context.Context, accurate *accurate, adopt bool) (ConfigFile, error) {
	config, err := readConfig(ctx, j.Typed, names.Namespace, names.Config)
	if err != nil || !config.empty() {
		return config, err
	}
	if last, err := j.LastGoodConfig(ctx); err != nil || last.Name != "" {
		return last, err
	}
	if config.Name != "" || !adopt {
		return config, nil
	}
	if config, err = accurate.config(ctx, j.Typed); err == nil && config.Name == "" && accurate.conflict() != nil {
		j.result.Warnings = append(j.result.Warnings, manifest.Warning{Message: "Accurate's config file was not " +
			"found, so the defaults apply; to keep its settings, install again with --config-file"})
	}
	return config, err
}
