package chart

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v3"

	"github.com/pando-k8s/pando/internal/addon/oci"
	"github.com/pando-k8s/pando/internal/download"
	"github.com/pando-k8s/pando/internal/text/suggest"
)

// index is what Pando needs of a repository's index.yaml.
type index struct {
	Entries map[string][]indexEntry `yaml:"entries"`
}

type indexEntry struct {
	Version string   `yaml:"version"`
	URLs    []string `yaml:"urls"`
	Digest  string   `yaml:"digest"`
}

func (l Loader) clientFor(location string) (*url.URL, download.Client, error) {
	u, err := url.Parse(strings.TrimSuffix(location, "/"))
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, download.Client{}, errors.New("it is not a valid http, https or oci URL")
	}
	transport, err := l.Logins.transportFor(u, l.Transport)
	return u, download.Client{Transport: transport}, err
}

// download returns the archive at an http(s) URL, or that of the chart REPOSITORY_URL/NAME.
func (l Loader) download(ctx context.Context, location, version string) ([]byte, error) {
	u, client, err := l.clientFor(location)
	if err != nil {
		return nil, err
	}
	if isArchiveURL(u) {
		return client.Bytes(ctx, u, maxBytes)
	}
	entry, err := findInRepository(ctx, client, u, version)
	if err != nil {
		return nil, err
	}
	indexURL := u.JoinPath("..", "index.yaml")
	archiveURL, err := indexURL.Parse(entry.URLs[0])
	if err != nil {
		return nil, errors.New("the repository's index.yaml gives it an invalid URL")
	}
	if !strings.Contains(entry.URLs[0], "://") && archiveURL.Host == indexURL.Host {
		archiveURL.RawQuery = cmp.Or(indexURL.RawQuery, archiveURL.RawQuery) // It may be a token, as in Helm.
	}
	if strings.HasPrefix(entry.URLs[0], oci.Scheme) {
		return l.pull(ctx, entry.URLs[0], entry.Version)
	}
	data, err := client.Bytes(ctx, archiveURL, maxBytes)
	if err != nil {
		return nil, err
	}
	sum, want := fmt.Sprintf("%x", sha256.Sum256(data)), strings.TrimPrefix(entry.Digest, "sha256:")
	if want != "" && sum != want {
		return nil, fmt.Errorf("%s has the SHA-256 %s, but the repository's index.yaml says %s",
			download.Name(archiveURL), sum, want)
	}
	return data, nil
}

// chartURL returns REPOSITORY_URL/NAME. The query of the repository's URL stays at the end.
func chartURL(repository, name string) string {
	base, query, hasQuery := strings.Cut(repository, "?")
	if base = strings.TrimSuffix(base, "/") + "/" + name; hasQuery {
		return base + "?" + query
	}
	return base
}

func findInIndex(data []byte, name, version string) (indexEntry, error) {
	var repository index
	if yaml.Unmarshal(data, &repository) != nil || repository.Entries == nil {
		return indexEntry{}, errors.New("index.yaml is not the index of a Helm repository; use REPOSITORY_URL/NAME")
	}
	if len(repository.Entries[name]) == 0 {
		if near := suggest.Closest(name, slices.Sorted(maps.Keys(repository.Entries))); near != "" {
			return indexEntry{}, fmt.Errorf("the repository has no chart %q; did you mean %q?", name, near)
		}
		return indexEntry{}, fmt.Errorf("the repository has no chart %q", name)
	}
	byVersion := map[string]indexEntry{}
	for _, entry := range repository.Entries[name] {
		if len(entry.URLs) > 0 {
			byVersion[entry.Version] = entry
		}
	}
	picked, err := pickVersion(slices.Sorted(maps.Keys(byVersion)), version)
	return byVersion[picked], err
}

// pull returns the archive of a chart in an OCI registry.
func (l Loader) pull(ctx context.Context, location, version string) ([]byte, error) {
	const chartLayer = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	ctx, cancel := context.WithTimeout(ctx, 5*download.StallTimeout)
	defer cancel()
	registry := oci.Client{Transport: l.Transport, Keychain: l.Logins.Registries}
	reference, err := findInRegistry(ctx, registry, location, version)
	if err != nil {
		return nil, err
	}
	artifact, err := registry.Pull(ctx, reference, chartLayer, maxBytes)
	return artifact.Data, err
}

// findInRegistry returns location with a tag or a digest. A tag has "_" where the version has "+".
func findInRegistry(ctx context.Context, registry oci.Client, location, version string) (string, error) {
	if shownLocation(location) != location {
		return "", errors.New("an oci URL takes no login; use `helm registry login` or `docker login`")
	}
	if isPinned := strings.ContainsAny(path.Base(location), ":@"); isPinned {
		return location, nil
	}
	if _, err := semver.StrictNewVersion(version); err != nil {
		tags, err := registry.Tags(ctx, location)
		if err != nil {
			return "", err
		}
		for i, tag := range tags {
			tags[i] = strings.ReplaceAll(tag, "_", "+")
		}
		if version, err = pickVersion(tags, version); err != nil {
			return "", err
		}
	}
	return location + ":" + strings.ReplaceAll(version, "+", "_"), nil
}
