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
	"k8s.io/client-go/rest"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

// Set is the addons that one Cluster lists, read and parsed.
type Set struct {
	addons     []clusterAddon
	downloaded []bundle.NamedText
}

type clusterAddon struct {
	name    string
	absent  bool
	content Content
}

// engine does not wait, since an addon's pods may need a pod network that a later addon installs.
func (a clusterAddon) engine(client *kube.Client) *Engine {
	return NewEngine(client, Options{ApplySet: "pando-addon-" + a.name, Remedy: clusterRemedy})
}

// clusterRemedy says what the author of a Cluster can do about a problem that the apply engine reports.
func clusterRemedy(reason apply.Reason, _ apply.ObjectID) string {
	switch reason {
	case apply.ReasonImmutable:
		return "undo the change, or delete the object on the cluster so that it is created anew"
	case apply.ReasonConflict:
		return "remove that from the addon's manifests"
	case apply.ReasonDataLoss:
		return "an addon never prunes data, so delete it on the cluster if it is no longer needed"
	case apply.ReasonSetName, apply.ReasonForeignSet, apply.ReasonSetMoves:
		return "give the addon another name"
	default:
		return ""
	}
}

// Load reads addons and reports all their errors. Manifests at a URL come from
// offline, which may be nil, or else from source's cache, or else from that URL.
func Load(
	ctx context.Context, addons []v1alpha1.ClusterAddon, source bundle.Source, offline *bundle.Bundle,
) (*Set, error) {
	set := new(Set)
	var errs []error
	for _, spec := range addons {
		if spec.State == v1alpha1.StateAbsent {
			set.addons = append(set.addons, clusterAddon{name: spec.Name, absent: true})
			continue
		}
		fetch := func(ctx context.Context, address, sha256 string) (text []byte, err error) {
			if offline != nil && offline.HasDocument(sha256) {
				text, err = offline.Document(sha256)
			} else {
				text, err = bundle.Fetch(ctx, source, address, sha256)
			}
			set.downloaded = append(set.downloaded, bundle.NamedText{Name: spec.Name, Text: text})
			return text, err
		}
		var from Source = Document{Name: "addon " + spec.Name, Text: []byte(spec.Manifests)}
		if spec.URL != "" {
			from = URL{Name: "addon " + spec.Name, Address: spec.URL, SHA256: spec.SHA256, Fetch: fetch}
		}
		content, err := Read(ctx, from)
		if err != nil {
			errs = append(errs, withEmptyRemedy(err))
			continue
		}
		set.addons = append(set.addons, clusterAddon{name: spec.Name, content: *content})
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return set, nil
}

// Parse reads the inline manifests of a Cluster's addon, which must contain an object.
func Parse(name string, text []byte) ([]manifest.Object, error) {
	objects, err := Document{Name: "addon " + name, Text: text}.parse()
	return objects, withEmptyRemedy(err)
}

func withEmptyRemedy(err error) error {
	if errors.As(err, new(*EmptyError)) {
		return fmt.Errorf("%w; to remove it, set state: absent", err)
	}
	return err
}

// Documents returns the manifests that have a URL, for inclusion in a bundle.
func (s *Set) Documents() []bundle.NamedText { return s.downloaded }

// Images lists the images that the addons' containers run.
func (s *Set) Images() []string {
	var objects []*unstructured.Unstructured
	for _, a := range s.addons {
		for _, object := range a.content.objects {
			objects = append(objects, object.Unstructured)
		}
	}
	return bundle.ImagesIn(objects...)
}

func (s *Set) find(name string) (clusterAddon, bool) {
	if i := slices.IndexFunc(s.addons, func(a clusterAddon) bool { return a.name == name }); i >= 0 {
		return s.addons[i], true
	}
	return clusterAddon{}, false
}

// BringsPodNetwork reports whether an addon has a DaemonSet that can write the nodes' CNI configuration.
func (s *Set) BringsPodNetwork(name string) bool {
	a, _ := s.find(name)
	return slices.ContainsFunc(a.content.objects, mountsCNIConfig)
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

// Difference counts the objects that applying an addon would write and delete.
type Difference struct{ Writes, Deletes int }

// Observe compares each addon with the cluster, and returns the differences by name. It writes nothing.
func (s *Set) Observe(ctx context.Context, config *rest.Config) (map[string]Difference, error) {
	client, err := kube.New(config, kube.Options{})
	if err != nil {
		return nil, err
	}
	differences := map[string]Difference{}
	earlierPending := false
	for _, a := range s.addons {
		var result *apply.Result
		if a.absent {
			result, err = a.engine(client).PlanDelete(ctx)
		} else {
			result, err = a.engine(client).Plan(ctx, &a.content)
		}
		switch {
		case err == nil:
			differences[a.name] = count(result.Changes)
		case earlierPending && !a.absent && ctx.Err() == nil:
			// It may need a kind or a namespace that an earlier addon has yet to create.
			differences[a.name] = Difference{Writes: len(a.content.objects)}
		default:
			return nil, fmt.Errorf("addon %s: %w", a.name, err)
		}
		earlierPending = earlierPending || differences[a.name].Writes > 0
	}
	return differences, nil
}

func count(changes []apply.Change) (d Difference) {
	for _, change := range changes {
		switch change.Action {
		case apply.Create, apply.Update, apply.Recreate, apply.Claim:
			d.Writes++
		case apply.Delete:
			d.Deletes++
		default:
		}
	}
	return d
}

// Apply makes the cluster match one addon, and deletes what that addon does not declare any more.
func (s *Set) Apply(ctx context.Context, config *rest.Config, name string) error {
	a, ok := s.find(name)
	if !ok {
		return fmt.Errorf("there is no addon %s", name)
	}
	client, err := kube.New(config, kube.Options{})
	if err != nil {
		return err
	}
	if a.absent {
		_, err = a.engine(client).Delete(ctx)
	} else {
		_, err = a.engine(client).Apply(ctx, &a.content, nil)
	}
	if err != nil {
		return fmt.Errorf("addon %s: %w", name, err)
	}
	return nil
}
