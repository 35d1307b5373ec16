package addon

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/addon/chart"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
	"github.com/pando-k8s/pando/manifest"
)

// Loader reads the addons of a Cluster. What is remote comes from Bundle, or else through Source.
type Loader struct {
	// Fetcher needs neither Download nor Transport.
	Fetcher Fetcher
	Source  bundle.Source
	// Bundle and Cache may be nil.
	Bundle *bundle.Bundle
	Cache  *Cache
}

// Cache spares the next Load of the same Cluster the downloads and renderings that would give the same.
// The Set of such a Load does not have all its Documents. It is not safe for concurrent use.
type Cache struct{ addons map[string]clusterAddon }

// outline is what is known of an addon before there is a cluster to render it for.
type outline struct {
	// input identifies what this was made from.
	input      string
	objects    int
	images     []string
	podNetwork bool
	// tolerated are the taints that its cloud controller manager names, and hooks says that a hook runs a pod.
	tolerated []string
	hooks     bool
	// apis are those that its CRDs add.
	apis []string
}

// Load reads the addons of the named Cluster, and reports all their errors.
func (l Loader) Load(ctx context.Context, cluster string, spec v1alpha1.ClusterSpec) (*Set, error) {
	set := &Set{cluster: cluster, archive: &archive{offline: l.Bundle, fetched: map[string]*snapshot{}}}
	if l.Cache == nil {
		l.Cache = new(Cache)
	}
	capabilities := chart.BuiltInCapabilities(spec.Version)
	loaded := map[string]clusterAddon{}
	var errs []error
	for _, declared := range spec.Addons {
		a := clusterAddon{name: declared.Name, absent: declared.State == v1alpha1.StateAbsent}
		if !a.absent {
			last := l.Cache.addons[a.name]
			var err error
			if a.fetched, err = l.fetch(ctx, set, declared, last.fetched); err == nil {
				a.outline, err = outlineOf(ctx, a.fetched, cluster, capabilities, last.outline)
			}
			if len(declared.Sources) > 0 {
				err = within("addon "+a.name, err)
			}
			errs = append(errs, withEmptyRemedy(err))
		}
		capabilities.APIVersions = slices.Concat(capabilities.APIVersions, a.apis)
		set.addons, loaded[a.name] = append(set.addons, a), a
	}
	l.Cache.addons = loaded
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return set, nil
}

func (l Loader) fetch(ctx context.Context, set *Set, declared v1alpha1.ClusterAddon, last *Fetched) (*Fetched, error) {
	f := l.Fetcher
	f.Transport, f.archive = l.Source.Transport, set.archive
	f.Download = func(ctx context.Context, address, sha256 string) (text []byte, err error) {
		if l.Bundle != nil && l.Bundle.HasDocument(sha256) {
			text, err = l.Bundle.Document(sha256)
		} else if text, err = bundle.Fetch(ctx, l.Source, address, sha256); err != nil {
			err = set.archive.withRemedy(err)
		}
		set.downloaded = append(set.downloaded, bundle.NamedText{Name: declared.Name, Text: text})
		return text, err
	}
	if len(declared.Sources) > 0 {
		return f.Fetch(ctx, &v1alpha1.AddonSpec{Sources: declared.Sources, Vars: declared.Vars}, last)
	}
	name := "addon " + declared.Name
	var from Source = Document{Name: name, Text: []byte(declared.Manifests)}
	if declared.URL != "" {
		from = URL{Name: name, Address: declared.URL, SHA256: declared.SHA256, Fetch: f.Download}
	}
	v := variants{usesVars: declared.Vars != nil, vars: declared.Vars}
	run := f.start(v, nil)
	parts, err := run.readDocuments(ctx, from)
	if err != nil {
		return nil, err
	}
	return run.finish(parts, v)
}

// outlineOf renders an addon for an empty cluster, unless last has come from the same input.
func outlineOf(
	ctx context.Context, fetched *Fetched, cluster string, capabilities chart.Capabilities, last outline,
) (outline, error) {
	result := outline{input: digestJSON(fetched.Revision, cluster, capabilities)}
	if result.input == last.input {
		return last, nil
	}
	content, err := fetched.Render(ctx, Target{Name: cluster, Cluster: chart.Cluster{Capabilities: capabilities}})
	if err != nil {
		return outline{}, err
	}
	var running []*unstructured.Unstructured
	for _, object := range content.objects {
		running = append(running, object.Unstructured)
	}
	for _, hook := range content.Hooks {
		running = append(running, hook.Unstructured)
		result.hooks = result.hooks || hook.GetKind() == "Job" || hook.GetKind() == "Pod"
	}
	all := slices.Concat(content.CRDs, content.objects)
	result.objects, result.images = len(all), bundle.ImagesIn(running...)
	result.podNetwork, result.apis = slices.ContainsFunc(all, mountsCNIConfig), chart.APIsOf(all)
	result.tolerated = cloudTolerations(content.objects)
	return result, nil
}

func mountsCNIConfig(object manifest.Object) bool {
	if object.GetKind() != "DaemonSet" {
		return false
	}
	var daemonSet appsv1.DaemonSet
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &daemonSet)
	return err == nil && slices.ContainsFunc(daemonSet.Spec.Template.Spec.Volumes, func(v corev1.Volume) bool {
		return v.HostPath != nil && strings.HasPrefix(v.HostPath.Path, "/etc/cni")
	})
}

// Parse reads the inline manifests of a Cluster's addon, which must contain an object.
func Parse(declared v1alpha1.ClusterAddon) ([]manifest.Object, error) {
	text := (&fetching{usesVars: declared.Vars != nil}).marked([]byte(declared.Manifests))
	objects, err := Document{Name: "addon " + declared.Name, Text: text}.parse()
	return objects, withEmptyRemedy(err)
}

func withEmptyRemedy(err error) error {
	if errors.As(err, new(*EmptyError)) {
		return fmt.Errorf("%w; to remove it, set state: absent", err)
	}
	return err
}

// Documents returns what has been downloaded, for inclusion in a bundle.
func (s *Set) Documents() []bundle.NamedText {
	documents := slices.Clone(s.downloaded)
	for _, name := range slices.Sorted(maps.Keys(s.archive.fetched)) {
		if found := s.archive.fetched[name]; found.Tree != nil || found.Chart != nil {
			documents = append(documents, bundle.NamedText{Name: name, Text: found.encode()})
		}
	}
	return documents
}

// Images lists the images that the addons' containers and hooks run.
func (s *Set) Images() (images []string) {
	for _, a := range s.addons {
		images = append(images, a.images...)
	}
	slices.Sort(images)
	return slices.Compact(images)
}

// BringsPodNetwork reports whether an addon has a DaemonSet that can write the nodes' CNI configuration.
func (s *Set) BringsPodNetwork(name string) bool {
	a, _ := s.find(name)
	return a.podNetwork
}
