package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
)

// isListLikeBug recognises a bug of kube-apiserver: it takes a custom object with a top-level
// "items" for a list, and fails to send it after having carried out the request.
func isListLikeBug(err error) bool {
	status := statusOf(err)
	return status.Code == http.StatusInternalServerError &&
		strings.Contains(status.Message, "is not a list: no Items field")
}

// readListLike gets such an object by way of a list, which the server can send.
func (c *Client) readListLike(ctx context.Context, ref Ref, cause error) (*unstructured.Unstructured, error) {
	r := ref.Resource
	r.Subresource, r.Verbs = "", nil // Its status is the same object, and its scale has no items.
	byName := fields.OneTermEqualSelector("metadata.name", ref.Name)
	opts := ListOptions{Namespace: ref.Namespace, FieldSelector: byName.String()}
	if ref.Name != "" {
		for object, err := range c.List(ctx, r, opts) {
			if err == nil {
				return object, nil
			}
			// Not wrapped, so that a caller does not take the list's error for that of its own request.
			cause = fmt.Errorf("%w; listing it failed too: %s", cause, err.Error())
		}
	}
	return nil, fmt.Errorf(
		"the server carried out the request, but cannot send an object that has a field \"items\": %w", cause)
}

func (c *Client) openListLike(ctx context.Context, ref Ref, cause error) (*Stream, error) {
	object, err := c.readListLike(ctx, ref, cause)
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(object.Object)
	if err != nil {
		return nil, err
	}
	return &Stream{ReadCloser: io.NopCloser(bytes.NewReader(data)), ContentType: jsonType}, nil
}
