// Package addon keeps the manifests that a Cluster lists under addons applied to that cluster.
package addon

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
	"github.com/pando-k8s/pando/manifest"
)

// Set is the addons of one cluster, read and parsed.
type Set struct{ addons []addon }

type addon struct {
	name    string
	absent  bool
	objects []manifest.Object
	fetched []byte // the text, if it has a URL
}

// Load reads addons and reports all their faults. Manifests at a URL come from
// carried, which may be nil, else from source's cache, else from that URL.
func Load(ctx context.Context, addons []v1alpha1.ClusterAddon, source bundle.Source, carried *bundle.Bundle) (*Set, error) {
	set := new(Set)
	var faults []error
	for _, spec := range addons {
		a := addon{name: spec.Name, absent: spec.State == v1alpha1.StateAbsent}
		if !a.absent {
			faults = append(faults, a.load(ctx, spec, source, carried))
		}
		set.addons = append(set.addons, a)
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	return set, nil
}

func (a *addon) load(ctx context.Context, spec v1alpha1.ClusterAddon, source bundle.Source, carried *bundle.Bundle) (err error) {
	text := []byte(spec.Manifests)
	if spec.URL != "" {
		sum := strings.ToLower(spec.SHA256)
		if carried != nil && carried.HasDocument(sum) {
			text, err = carried.Document(sum)
		} else {
			text, err = bundle.Fetch(ctx, source, spec.URL, sum)
		}
		if err != nil {
			return fmt.Errorf("addon %s: %w", a.name, err)
		}
		a.fetched = text
	}
	a.objects, err = Parse(a.name, text)
	return err
}

// Parse reads an addon's manifests, which must hold an object.
func Parse(name string, text []byte) ([]manifest.Object, error) {
	objects, err := manifest.Parse("addon "+name, text)
	if err == nil && len(objects) == 0 {
		err = fmt.Errorf("addon %s holds no objects; to remove it, set state: absent", name)
	}
	return objects, err
}

// Images lists the images that the addons' containers run.
func (s *Set) Images() []string {
	var objects []*unstructured.Unstructured
	for _, a := range s.addons {
		for _, object := range a.objects {
			objects = append(objects, object.Unstructured)
		}
	}
	return bundle.ImagesIn(objects...)
}

// BringsPodNetwork reports whether an addon has a DaemonSet that can write the nodes' CNI configuration.
func (s *Set) BringsPodNetwork(name string) bool {
	i := slices.IndexFunc(s.addons, func(a addon) bool { return a.name == name })
	return i >= 0 && slices.ContainsFunc(s.addons[i].objects, func(object manifest.Object) bool {
		var daemons appsv1.DaemonSet
		if object.GetKind() != "DaemonSet" || runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &daemons) != nil {
			return false
		}
		return slices.ContainsFunc(daemons.Spec.Template.Spec.Volumes, func(v corev1.Volume) bool {
			return v.HostPath != nil && strings.HasPrefix(v.HostPath.Path, "/etc/cni")
		})
	})
}

// Documents returns the manifests that have a URL, for a bundle to carry.
func (s *Set) Documents() []bundle.NamedText {
	var documents []bundle.NamedText
	for _, a := range s.addons {
		if a.fetched != nil {
			documents = append(documents, bundle.NamedText{Name: a.name, Text: a.fetched})
		}
	}
	return documents
}
