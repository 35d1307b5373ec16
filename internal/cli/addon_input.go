package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/addon"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
	"github.com/pando-k8s/pando/internal/sops"
	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

// prepare reads the Addons, fetches their sources and finds their targets. It writes nothing.
func (j *addonJob) prepare(ctx context.Context) (runs []*addonRun, _ error) {
	objects, err := j.readObjects(ctx, j.files)
	if err != nil {
		return nil, err
	}
	given, err := j.readSecretsNamed(ctx, j.secrets, func(object manifest.Object) string {
		return strings.TrimPrefix(object.GetNamespace()+"/"+object.GetName(), "/")
	})
	if err != nil {
		return nil, err
	}
	hub, namespace, err := j.connectToHub()
	if err != nil {
		return nil, err
	}
	addons, documents, err := decodeAddons(objects, namespace, hub != nil)
	if err != nil {
		return nil, inputError(err)
	}
	for _, obj := range addons {
		r := &addonRun{job: j, addon: obj, file: documents[obj].Position.File}
		source := sourceObjects{given: slices.Concat(given, objects), hub: hub, namespace: obj.Namespace}
		if r.targets, err = j.findTargets(ctx, hub, obj); err == nil {
			r.fetched, err = fetchAddon(ctx, obj, filepath.Dir(r.file), source)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: Addon %s: %w\nnothing was changed", documents[obj].Position, obj.Name, err)
		}
		r.dependencies = slices.Clone(runs)
		runs = append(runs, r)
	}
	return runs, nil
}

func (a *app) readObjects(ctx context.Context, paths []string) ([]manifest.Object, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	objects, err := manifest.Read(ctx, manifest.Input{Paths: paths, Stdin: a.In, Decrypt: sops.Decrypt})
	return objects, inputError(err)
}

// connectToHub returns no client with --target. The namespace of the current context is not used then, since it is
// part of the name of an Addon's set.
func (j *addonJob) connectToHub() (hub *kube.Client, namespace string, err error) {
	if len(j.contexts) > 0 {
		return nil, cmp.Or(*j.connection.flags.Namespace, metav1.NamespaceDefault), nil
	}
	if len(j.labels) > 0 {
		return nil, "", errors.New("--label needs --target; the clusters of a fleet have their own labels")
	}
	if hub, err = j.connection.client(); err == nil {
		namespace, _, err = j.connection.namespace()
	}
	return hub, namespace, err
}

// decodeAddons returns the Addons among objects, in the order in which they are delivered.
func decodeAddons(
	objects []manifest.Object, namespace string, needsSelector bool,
) (addons []*v1alpha1.Addon, documents map[*v1alpha1.Addon]manifest.Object, _ error) {
	documents = map[*v1alpha1.Addon]manifest.Object{}
	var errs []error
	for _, object := range objects {
		fail := func(problem string) {
			errs = append(errs, &manifest.Error{Position: object.Position,
				Err: fmt.Errorf("%s %s %s", object.GetKind(), object.GetName(), problem)})
		}
		if object.GroupVersionKind() != v1alpha1.GroupVersion.WithKind("Addon") {
			if !slices.Contains([]string{"Namespace", "ConfigMap", "Secret"}, object.GetKind()) {
				fail("is no Addon of " + v1alpha1.GroupVersion.String() + "; put it into one of an Addon's sources")
			}
			continue
		}
		obj, err := addon.DecodeResource(object, namespace)
		selector, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "clusterSelector")
		switch {
		case err != nil:
			errs = append(errs, err)
		case needsSelector && selector == nil:
			fail("has no clusterSelector; give it one ({} selects every cluster), or name contexts with --target")
		case slices.ContainsFunc(addons, func(a *v1alpha1.Addon) bool {
			return a.Name == obj.Name && a.Namespace == obj.Namespace
		}):
			fail("is declared twice")
		default:
			addons, documents[obj] = append(addons, obj), object
		}
	}
	if len(addons)+len(errs) == 0 {
		return nil, nil, errors.New("the input has no Addon; for other manifests, use 'pando apply' or 'pando diff'")
	}
	addons, err := addon.InDependencyOrder(addons)
	return addons, documents, errors.Join(append(errs, err)...)
}

func fetchAddon(ctx context.Context, obj *v1alpha1.Addon, dir string, objects sourceObjects) (*addon.Fetched, error) {
	local, err := addon.NewLocal(dir)
	if err != nil {
		return nil, err
	}
	download := func(ctx context.Context, address, sha256 string) ([]byte, error) {
		return bundle.Fetch(ctx, bundle.Source{}, address, sha256)
	}
	return addon.Fetcher{Object: objects.read, Download: download, Local: local}.Fetch(ctx, &obj.Spec, nil)
}

// sourceObjects finds the ConfigMaps and Secrets that a document names: in the user's files, or else in the hub.
type sourceObjects struct {
	given     []manifest.Object
	hub       *kube.Client // may be nil
	namespace string
}

func (s sourceObjects) read(ctx context.Context, kind, name string) (addon.Data, error) {
	var live *unstructured.Unstructured
	var err error
	if s.hub != nil {
		resource := kube.Resource{Version: "v1", Kind: kind, Plural: strings.ToLower(kind) + "s", Namespaced: true}
		live, err = s.hub.Get(ctx, kube.Ref{Resource: resource, Namespace: s.namespace, Name: name})
	}
	i := slices.IndexFunc(s.given, func(o manifest.Object) bool {
		return o.GetKind() == kind && o.GetName() == name && cmp.Or(o.GetNamespace(), s.namespace) == s.namespace
	})
	switch {
	case i >= 0:
		object := s.given[i].DeepCopy()
		if live != nil {
			object.SetUID(live.GetUID()) // It salts the revision, which then is the operator's for the same content.
		}
		return addon.DataOf(object)
	case live != nil:
		return addon.DataOf(live)
	case err != nil:
		return addon.Data{}, fmt.Errorf("read %s %s/%s: %w; or give it in a file, with --secrets",
			kind, s.namespace, name, err)
	}
	return addon.Data{}, fmt.Errorf("there is no %s %s/%s in the input; give it in a file, with --secrets",
		kind, s.namespace, name)
}
