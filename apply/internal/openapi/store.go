// Package openapi loads the OpenAPI schemas of kinds, and uses them to validate, merge and default objects.
package openapi

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/parallel"
	"github.com/pando-k8s/pando/kube"
)

const (
	refPrefix     = "#/components/schemas/"
	objectMetaDef = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"
	gvkExtension  = "x-kubernetes-group-version-kind"
)

// Store fetches a group's OpenAPI document at most once, and only when a run needs it.
type Store struct {
	client    *kube.Client
	documents parallel.Memo[schema.GroupVersion, document]
	models    parallel.Memo[schema.GroupVersionKind, *Model]
}

// NewStore returns an empty store.
func NewStore(client *kube.Client) *Store { return &Store{client: client} }

// Model returns the model of a kind: from crd if that is not nil, and otherwise from the server. A kind for which the
// server publishes no schema gets a model that allows everything.
func (s *Store) Model(ctx context.Context, gvk schema.GroupVersionKind, crd *meta.CRDVersion) (*Model, error) {
	return s.models.Get(gvk, func() (*Model, error) {
		source := gvk.GroupVersion()
		if crd != nil {
			source = schema.GroupVersion{Group: meta.KindCRD.GroupKind().Group, Version: "v1"} // for its ObjectMeta
		}
		doc, err := s.documents.Get(source, func() (document, error) { return s.fetch(ctx, source) })
		if err != nil {
			return nil, fmt.Errorf("read the schema of %s: %w", source, err)
		}
		if crd != nil {
			return doc.modelOfDefinition(gvk, crd), nil
		}
		return doc.modelOf(gvk), nil
	})
}

func (s *Store) fetch(ctx context.Context, gv schema.GroupVersion) (document, error) {
	data, err := s.client.OpenAPI(ctx, gv)
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return document{}, nil
	}
	if err != nil {
		return nil, err
	}
	var parsed struct {
		Components struct {
			Schemas document `json:"schemas"`
		} `json:"components"`
	}
	err = json.Unmarshal(data, &parsed)
	return parsed.Components.Schemas, err
}

// document holds a group's definitions by name. Few are needed, so they are decoded on demand.
type document map[string]json.RawMessage

func (d document) modelOf(gvk schema.GroupVersionKind) *Model {
	for name, raw := range d {
		if !strings.HasSuffix(name, "."+gvk.Kind) {
			continue
		}
		var head struct {
			Kinds []schema.GroupVersionKind `json:"x-kubernetes-group-version-kind"`
		}
		defs := map[string]*spec.Schema{}
		if json.Unmarshal(raw, &head) == nil && slices.Contains(head.Kinds, gvk) && d.decode(name, defs) {
			return NewModel(name, defs)
		}
	}
	return NewModel("", nil)
}

// modelOfDefinition completes a CRD's schema as the server would. A malformed one is left for the server to
// reject.
func (d document) modelOfDefinition(gvk schema.GroupVersionKind, def *meta.CRDVersion) *Model {
	defs, root := map[string]*spec.Schema{}, &spec.Schema{}
	raw, err := json.Marshal(jsontree.Map(def.Spec, "schema", "openAPIV3Schema"))
	if err != nil || root.UnmarshalJSON(raw) != nil || len(root.Type) == 0 || !d.decode(objectMetaDef, defs) {
		return NewModel("", nil)
	}
	root.SetProperty("apiVersion", *spec.StringProperty()).SetProperty("kind", *spec.StringProperty())
	root.SetProperty("metadata", *spec.RefSchema(refPrefix + objectMetaDef))
	root.AddExtension(gvkExtension, []any{map[string]any{"group": gvk.Group, "version": gvk.Version, "kind": gvk.Kind}})
	defs[def.Name] = root
	return NewModel(def.Name, defs)
}

var reference = regexp.MustCompile(`"\$ref":\s*"` + refPrefix + `([^"]+)"`)

// decode adds a definition and all that it refers to, and reports whether each could be read.
func (d document) decode(name string, defs map[string]*spec.Schema) bool {
	if defs[name] != nil {
		return true
	}
	defs[name] = &spec.Schema{}
	if defs[name].UnmarshalJSON(d[name]) != nil {
		return false
	}
	for _, match := range reference.FindAllSubmatch(d[name], -1) {
		if !d.decode(string(match[1]), defs) {
			return false
		}
	}
	return true
}
