package chart

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/pando-k8s/pando/internal/addon/oci"
	"github.com/pando-k8s/pando/internal/download"
)

// Resolve returns an ID that changes when Load would return another chart for a URL. It downloads no chart, and
// takes an archive's URL and an exact version in a repository to be fixed.
func (l Loader) Resolve(ctx context.Context, location, version string) (string, error) {
	id, err := l.resolve(ctx, location, version)
	if err != nil {
		return "", fmt.Errorf("chart %s: %w", shownLocation(location), err)
	}
	return id, nil
}

func (l Loader) resolve(ctx context.Context, location, version string) (string, error) {
	if strings.HasPrefix(location, oci.Scheme) {
		registry := oci.Client{Transport: l.Transport, Keychain: l.Logins.Registries}
		reference, err := findInRegistry(ctx, registry, location, version)
		if err != nil {
			return "", err
		}
		return registry.Digest(ctx, reference)
	}
	u, client, err := l.clientFor(location)
	if err != nil {
		return "", err
	}
	if _, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v")); err == nil || isArchiveURL(u) {
		return "fixed", nil
	}
	entry, err := findInRepository(ctx, client, u, version)
	return entry.Version + "@" + entry.Digest, err
}

func isArchiveURL(u *url.URL) bool {
	return strings.HasSuffix(u.Path, ".tgz") || strings.HasSuffix(u.Path, ".tar.gz")
}

func findInRepository(ctx context.Context, client download.Client, u *url.URL, version string) (indexEntry, error) {
	data, err := client.Bytes(ctx, u.JoinPath("..", "index.yaml"), maxBytes)
	if err != nil {
		return indexEntry{}, err
	}
	return findInIndex(data, u.Path[strings.LastIndex(u.Path, "/")+1:], version)
}
