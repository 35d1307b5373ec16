package kube

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pando-k8s/pando/internal/text/fastjson"
)

// Get reads an object or a subresource. An answer that is a list or a Status is returned as
// it came; one that is not a JSON object, such as pods/log, is an error: use [Client.Open].
func (c *Client) Get(ctx context.Context, ref Ref) (*unstructured.Unstructured, error) {
	return c.call(ctx, ref, func(ref Ref) (*request, error) {
		path, err := ref.path("get")
		return &request{ref: ref, method: http.MethodGet, path: path, idempotent: true}, err
	})
}

// OpenOptions shape the request of [Client.Open].
type OpenOptions struct {
	// Accept is the Accept header. The default prefers JSON and takes anything.
	Accept string
	// Query holds parameters, such as container and follow for pods/log.
	Query url.Values
}

// Stream is an answer as the server sends it. The caller must close it.
type Stream struct {
	io.ReadCloser
	ContentType string
}

// Open is [Client.Get] without decoding. A stream that breaks is not resumed.
func (c *Client) Open(ctx context.Context, ref Ref, opts OpenOptions) (*Stream, error) {
	var stream *Stream
	err := c.withResource(ctx, &ref.Resource, func() error {
		path, err := ref.path("get")
		if err != nil {
			return err
		}
		req := &request{method: http.MethodGet, path: path, query: opts.Query, accept: opts.Accept, idempotent: true}
		if opts.Query.Get("follow") == "true" {
			req.idleTimeouts = &idleTimeouts{header: c.limits.idle}
		}
		body, header, err := c.open(ctx, req)
		if isListLikeBug(err) {
			stream, err = c.openListLike(ctx, ref, err)
		} else if err == nil {
			stream = &Stream{ReadCloser: body, ContentType: header.Get("Content-Type")}
		}
		return err
	})
	return stream, err
}

// call sends the request that build makes for ref, and decodes the answer.
func (c *Client) call(
	ctx context.Context, ref Ref, build func(Ref) (*request, error),
) (*unstructured.Unstructured, error) {
	var object *unstructured.Unstructured
	err := c.withResource(ctx, &ref.Resource, func() error {
		req, err := build(ref)
		if err != nil {
			return err
		}
		a, err := c.fetch(ctx, req)
		if isListLikeBug(err) && !req.query.Has("dryRun") {
			object, err = c.readListLike(ctx, req.ref, err)
			return err
		}
		if err != nil {
			return explainRepeat(req, err)
		}
		if object, err = a.object(); err != nil {
			return fmt.Errorf("%s %s: %w", req.method, req.path, err)
		}
		if req.withoutSpec {
			delete(object.Object, "spec")
		}
		return nil
	})
	return object, err
}

// object decodes the answer. An empty one becomes a successful Status.
func (a response) object() (*unstructured.Unstructured, error) {
	if len(a.body) == 0 {
		return &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "v1", "kind": "Status", "status": metav1.StatusSuccess, "code": int64(a.code),
		}}, nil
	}
	object, ok := fastjson.Object(a.body)
	if !ok {
		contentType := a.header.Get("Content-Type")
		return nil, fmt.Errorf("the server accepted the request, but its answer (%s) is not a JSON object", contentType)
	}
	return &unstructured.Unstructured{Object: object}, nil
}

// OpenAPI returns the OpenAPI v3 document of one API, as JSON.
func (c *Client) OpenAPI(ctx context.Context, gv schema.GroupVersion) ([]byte, error) {
	path, err := groupVersionPath(gv)
	if err != nil {
		return nil, fmt.Errorf("read the schema of %s: %w", gv, err)
	}
	a, err := c.fetch(ctx,
		&request{method: http.MethodGet, path: "/openapi/v3" + path, accept: jsonType, idempotent: true})
	return a.body, err
}
