package kube

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// DeleteOptions apply to Delete.
type DeleteOptions struct {
	// DryRun has the server check the deletion and remove nothing.
	DryRun bool
	// Propagation says what becomes of dependents. Empty leaves it to the resource's default.
	Propagation metav1.DeletionPropagation
	// UID and ResourceVersion, if set, must match the object's, or the deletion is a conflict.
	UID             types.UID
	ResourceVersion string
	// GracePeriodSeconds, if set, is how long a pod may take to stop, in place of its own setting.
	GracePeriodSeconds *int64
}

// Delete asks for an object's removal. It does not wait for finalizers.
func (c *Client) Delete(ctx context.Context, ref Ref, opts DeleteOptions) error {
	_, err := c.DeleteWithResult(ctx, ref, opts)
	return err
}

// DeleteWithResult is [Client.Delete], and returns the server's answer: a Status, or the object's last state.
func (c *Client) DeleteWithResult(
	ctx context.Context, ref Ref, opts DeleteOptions,
) (*unstructured.Unstructured, error) {
	body, err := json.Marshal(opts.wire())
	if err != nil {
		return nil, err
	}
	var answer response
	err = c.withResource(ctx, &ref.Resource, func() error {
		path, err := ref.path("delete")
		if err != nil {
			return err
		}
		req := &request{method: http.MethodDelete, path: path, contentType: jsonType, body: body, idempotent: true}
		if opts.DryRun {
			// The server reads the option from the body. The query is for audit logs and proxies.
			req.query = url.Values{"dryRun": {metav1.DryRunAll}}
		}
		answer, err = c.fetch(ctx, req)
		if isListLikeBug(err) {
			return nil
		}
		if apierrors.IsNotFound(err) && req.maybeDone && !opts.DryRun {
			return nil // An earlier attempt, whose response was lost, deleted it.
		}
		return explainRepeat(req, err)
	})
	if err != nil {
		return nil, err
	}
	if object, err := answer.object(); err == nil {
		return object, nil
	}
	return response{code: answer.code}.object() // The deletion has succeeded, whatever the answer looks like.
}

func (o DeleteOptions) wire() metav1.DeleteOptions {
	wire := metav1.DeleteOptions{
		TypeMeta:           metav1.TypeMeta{APIVersion: "v1", Kind: "DeleteOptions"},
		Preconditions:      &metav1.Preconditions{},
		GracePeriodSeconds: o.GracePeriodSeconds,
	}
	if o.DryRun {
		wire.DryRun = []string{metav1.DryRunAll}
	}
	if o.Propagation != "" {
		wire.PropagationPolicy = &o.Propagation
	}
	if o.UID != "" {
		wire.Preconditions.UID = &o.UID
	}
	if o.ResourceVersion != "" {
		wire.Preconditions.ResourceVersion = &o.ResourceVersion
	}
	return wire
}
