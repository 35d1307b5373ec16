package addon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/addon/chart"
	"github.com/pando-k8s/pando/internal/addon/vars"
	"github.com/pando-k8s/pando/internal/cluster/validate"
	"github.com/pando-k8s/pando/manifest"
)

const (
	kindConfigMap = "ConfigMap"
	kindSecret    = "Secret"
)

// Fetcher reads the sources of addons.
type Fetcher struct {
	// Object returns a ConfigMap or a Secret: a source, a login or a chart's values.
	Object func(ctx context.Context, kind, name string) (Data, error)
	// Download returns the verified text of a url source. It is given the checksum in lower case.
	Download func(ctx context.Context, address, sha256 string) ([]byte, error)
	// Transport carries all other HTTP requests. The default honours the proxy variables.
	Transport http.RoundTripper
	// AllowsHost, if set, limits the Git servers that are reached over SSH.
	AllowsHost func(host string) bool
	// Local is the user's machine. Without it no file is read, and no login but those of secretRefs is used.
	Local *Local

	// archive, if set, stands in for the network, and records what comes from there.
	archive *archive
}

// Fetched is an addon's sources at one moment, ready to be rendered for any number of clusters. It is immutable.
type Fetched struct {
	// Revision depends on the sources, the variables and the overrides, but not on formatting or comments.
	Revision string
	// Resolved says what each remote chart, Git ref and OCI tag stood for.
	Resolved []v1alpha1.AddonResolvedSource

	parts []part
	// digest covers the parts.
	digest    string
	variants  variants
	downloads map[location]*download
	// slots bounds this addon's child processes, so that a chart that hangs holds up no other addon.
	slots chan struct{}
}

// part is what one source, or one file of it, adds. It has objects, a chart or a kustomization.
type part struct {
	// source names a Git repository or an OCI artifact, whose files have relative names.
	source  string
	objects []manifest.Object
	// salt goes into the digests, so that a published one cannot confirm a guess at a Secret's content.
	salt          string
	chart         *chartPart
	kustomization *kustomization
}

// fetching is one call of Fetch.
type fetching struct {
	Fetcher
	usesVars bool
	// last has the downloads of the call before, and next those of this one.
	last, next map[location]*download
	// trees lets the sources in one repository share one download, and so one commit.
	trees    map[location]*snapshot
	resolved []v1alpha1.AddonResolvedSource
}

// Fetch validates and reads the sources of spec. It downloads nothing that last, which may be nil, has already.
// Its error joins one error for each source or document that has a problem.
func (f Fetcher) Fetch(ctx context.Context, spec *v1alpha1.AddonSpec, last *Fetched) (*Fetched, error) {
	if errs := validate.AddonSources(spec); len(errs) > 0 {
		return nil, errs
	}
	variants, err := newVariants(spec)
	if err != nil {
		return nil, err
	}
	run := f.start(variants, last)
	var parts []part
	var errs []error
	for _, source := range spec.Sources {
		found, err := run.read(ctx, source)
		parts, errs = append(parts, found...), append(errs, flatten(err)...)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return run.finish(parts, variants)
}

func (f Fetcher) start(v variants, last *Fetched) *fetching {
	run := &fetching{Fetcher: f, usesVars: v.usesVars, next: map[location]*download{}, trees: map[location]*snapshot{}}
	if last != nil {
		run.last = last.downloads
	}
	return run
}

func (f *fetching) finish(parts []part, v variants) (*Fetched, error) {
	if err := v.checkReleases(parts); err != nil {
		return nil, err
	}
	digest, err := digestOf(parts)
	if err != nil {
		return nil, err
	}
	const maxChildren = 2
	return &Fetched{
		Revision: v.revision(digest), Resolved: f.resolved,
		parts: parts, digest: digest, variants: v, downloads: f.next, slots: make(chan struct{}, maxChildren),
	}, nil
}

func flatten(err error) []error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return joined.Unwrap()
	}
	return []error{err}
}

func (f *fetching) read(ctx context.Context, source v1alpha1.AddonSource) ([]part, error) {
	switch {
	case source.Chart != nil:
		return f.readChart(ctx, source.Chart)
	case source.Git != nil:
		git := source.Git
		at := location{Kind: kindGit, URL: git.URL, Version: git.Ref, Path: git.Path}
		return f.readRemote(ctx, at, git.SecretRef, git.ChartSettings)
	case source.OCI != nil:
		oci := source.OCI
		return f.readRemote(ctx, location{Kind: kindOCI, URL: oci.URL, Path: oci.Path},
			oci.SecretRef, oci.ChartSettings)
	case source.Path != "":
		return f.readPath(ctx, source.Path)
	case source.URL != "":
		name := fmt.Sprintf("the URL with SHA-256 %.8s", strings.ToLower(source.SHA256))
		return f.readDocuments(ctx, URL{Name: name, Address: source.URL, SHA256: source.SHA256, Fetch: f.Download})
	}
	data, err := f.data(ctx, source.ConfigMap, source.Secret)
	if err != nil {
		return nil, err
	}
	return f.readDocuments(ctx, data)
}

// data returns the ConfigMap or else the Secret.
func (f *fetching) data(ctx context.Context, configMap, secret *v1alpha1.AddonSourceRef) (Data, error) {
	kind, ref := kindSecret, cmp.Or(configMap, secret)
	if configMap != nil {
		kind = kindConfigMap
	}
	if f.Object == nil {
		return Data{}, fmt.Errorf("there is no %s %s here", kind, ref.Name)
	}
	data, err := f.Object(ctx, kind, ref.Name)
	data.Key = ref.Key
	return data, err
}

func (f *fetching) readDocuments(ctx context.Context, source Source) (parts []part, _ error) {
	documents, err := source.Documents(ctx)
	errs := []error{err}
	for _, document := range documents {
		document.Text = f.marked(document.Text)
		objects, err := document.parse()
		parts, errs = append(parts, part{objects: objects, salt: document.Salt}), append(errs, err)
	}
	return parts, errors.Join(errs...)
}

func (f *fetching) marked(text []byte) []byte {
	if f.usesVars {
		return vars.Mark(text)
	}
	return text
}

// HasCharts reports whether Render needs to know the cluster and the state of the releases.
func (f *Fetched) HasCharts() bool {
	return slices.ContainsFunc(f.parts, func(p part) bool { return p.chart != nil || p.kustomization != nil })
}

// References returns, once each, the ConfigMaps and Secrets that Fetch may read.
func References(spec *v1alpha1.AddonSpec) (all []manifest.Reference) {
	add := func(kind, name string) {
		if reference := (manifest.Reference{Kind: kind, Name: name}); !slices.Contains(all, reference) {
			all = append(all, reference)
		}
	}
	addData := func(configMap, secret *v1alpha1.AddonSourceRef) {
		if configMap != nil {
			add(kindConfigMap, configMap.Name)
		} else if secret != nil {
			add(kindSecret, secret.Name)
		}
	}
	addRemote := func(login *v1alpha1.SecretRef, settings v1alpha1.ChartSettings) {
		if login != nil {
			add(kindSecret, login.Name)
		}
		for _, from := range settings.ValuesFrom {
			addData(from.ConfigMap, from.Secret)
		}
	}
	for _, s := range spec.Sources {
		switch addData(s.ConfigMap, s.Secret); {
		case s.Chart != nil:
			addRemote(s.Chart.SecretRef, s.Chart.ChartSettings)
		case s.Git != nil:
			addRemote(s.Git.SecretRef, s.Git.ChartSettings)
		case s.OCI != nil:
			addRemote(s.OCI.SecretRef, s.OCI.ChartSettings)
		}
	}
	return all
}

// chartLoader has the user's logins, if there is a user.
func (f *fetching) chartLoader() chart.Loader {
	loader := chart.Loader{Transport: f.Transport}
	if f.Local != nil {
		loader.Logins = f.Local.logins
	}
	return loader
}
