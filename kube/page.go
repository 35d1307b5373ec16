package kube

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pando-k8s/pando/internal/text/fastjson"
)

// page is the metadata of one list response.
type page struct {
	resourceVersion string
	next            string
	disconnected    bool // the connection failed partway through
}

// page requests the page at token and yields its objects as they are parsed.
func (c *Client) page(
	ctx context.Context, r Resource, opts ListOptions, token string, yield func(*unstructured.Unstructured) bool,
) (page, error) {
	req, err := newCollectionRequest(r, opts, "list")
	if err != nil {
		return page{}, err
	}
	if opts.PageSize >= 0 {
		req.query.Set("limit", strconv.FormatInt(cmp.Or(opts.PageSize, defaultPageSize), 10))
	}
	if token != "" {
		req.query.Set("continue", token)
	}
	body, _, err := c.open(ctx, req)
	if err != nil {
		return page{}, err
	}
	defer body.Close()

	var (
		p               page
		isList, stopped bool
	)
	items, stream := newItemNormalizer(r, opts), fastjson.NewStream(body)
	complete := stream.Fields(func(field string) bool {
		switch field {
		case "items", "rows":
			isList = true
			return stream.Items(func() bool {
				item := stream.Object()
				stopped = item != nil && !yield(items.normalize(item, field == "rows"))
				return item != nil && !stopped
			})
		case "metadata":
			metadata := stream.Object()
			p.resourceVersion, _ = metadata["resourceVersion"].(string)
			p.next, _ = metadata["continue"].(string)
		case "columnDefinitions":
			items.columns = stream.Value()
		case "kind":
			kind, _ := stream.Value().(string)
			isList = isList || kind == r.Kind+"List" // An empty list may leave out its items.
		default:
			stream.Value()
		}
		return true
	})
	switch {
	case stopped:
		return p, errStopped
	case !complete:
		err = c.streamError(stream)
		return page{disconnected: classify(err) == dropped}, fmt.Errorf("list %s: %w", r, err)
	case !isList:
		return p, fmt.Errorf("list %s: the server's answer is not a list", r)
	default:
		return p, nil
	}
}

// newCollectionRequest starts a request for the verb list or watch.
func newCollectionRequest(r Resource, opts ListOptions, verb string) (*request, error) {
	if err := r.checkVerb(verb); err != nil {
		return nil, err
	}
	if r.Subresource != "" {
		return nil, fmt.Errorf("%s %s: a subresource has no collection", verb, r)
	}
	path, err := r.collectionPath(opts.Namespace)
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", verb, r, err)
	}
	req := &request{method: http.MethodGet, path: path, query: url.Values{}, accept: jsonType, idempotent: true,
		onWarning: opts.OnWarning}
	if opts.LabelSelector != "" {
		req.query.Set("labelSelector", opts.LabelSelector)
	}
	if opts.FieldSelector != "" {
		req.query.Set("fieldSelector", opts.FieldSelector)
	}
	const as = jsonType + ";g=meta.k8s.io;v=v1;as="
	switch {
	case opts.Table:
		req.accept = as + "Table," + jsonType
	case opts.MetadataOnly && verb == "list":
		req.accept = as + "PartialObjectMetadataList," + jsonType
	case opts.MetadataOnly:
		req.accept = as + "PartialObjectMetadata," + jsonType
	case opts.WithoutSpec:
		req.omitSpec(r)
	}
	return req, nil
}

// itemNormalizer gives list items, table rows and watch events one shape.
type itemNormalizer struct {
	apiVersion, kind any // boxed once, not once an object
	metadataOnly     bool
	withoutSpec      bool
	columns          any
}

func newItemNormalizer(r Resource, opts ListOptions) *itemNormalizer {
	apiVersion, kind := r.GroupVersionKind().ToAPIVersionAndKind()
	return &itemNormalizer{
		apiVersion: apiVersion, kind: kind,
		metadataOnly: opts.MetadataOnly || opts.Table, withoutSpec: opts.WithoutSpec,
	}
}

func (s *itemNormalizer) normalize(item map[string]any, isRow bool) *unstructured.Unstructured {
	switch {
	case isRow:
		object, _ := item["object"].(map[string]any)
		item = map[string]any{"metadata": object["metadata"], "cells": item["cells"], "columnDefinitions": s.columns}
	case s.metadataOnly && len(item) > 3: // The server sent the whole object.
		item = map[string]any{"metadata": item["metadata"]}
	case s.withoutSpec:
		delete(item, "spec")
	}
	item["apiVersion"] = s.apiVersion
	if s.kind != "" {
		item["kind"] = s.kind
	}
	return &unstructured.Unstructured{Object: item}
}

type objectKey struct{ namespace, name string }

func keyOf(u *unstructured.Unstructured) objectKey {
	return objectKey{u.GetNamespace(), u.GetName()}
}

// ofEvent returns the objects in a watch event. Of a table's events, only the first names the columns.
func (s *itemNormalizer) ofEvent(object map[string]any, wantTable bool) []*unstructured.Unstructured {
	if !wantTable || object["kind"] != "Table" || object["apiVersion"] != "meta.k8s.io/v1" {
		return []*unstructured.Unstructured{s.normalize(object, false)}
	}
	if columns, _ := object["columnDefinitions"].([]any); len(columns) > 0 {
		s.columns = columns
	}
	var objects []*unstructured.Unstructured
	rows, _ := object["rows"].([]any)
	for _, row := range rows {
		if row, ok := row.(map[string]any); ok {
			objects = append(objects, s.normalize(row, true))
		}
	}
	return objects
}
