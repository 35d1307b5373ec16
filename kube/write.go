package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"
)

// WriteOptions apply to Create, Update, Apply and Patch.
type WriteOptions struct {
	// DryRun has the server check the write, admission included, and store nothing.
	DryRun bool
	// FieldManager owns the fields written. The default is the program's name.
	FieldManager string
	// Force makes an apply take fields from their other owners. Other writes ignore it.
	Force bool
	// Strict makes an unknown or repeated field an error rather than a warning.
	Strict bool
	// WithoutSpec leaves spec out of the answer. For a CRD, that saves both ends much time.
	WithoutSpec bool
	// OnWarning receives the server's warnings about this write, in place of [Options.OnWarning].
	OnWarning func(string)
}

// Create makes an object, or posts to a subresource such as pods/eviction.
//
// As in Update and Apply, an empty name or namespace in ref defaults to the body's, and
// whatever the body lacks of apiVersion, kind and name comes from ref. The body is not changed.
func (c *Client) Create(
	ctx context.Context, ref Ref, body *unstructured.Unstructured, opts WriteOptions,
) (*unstructured.Unstructured, error) {
	return c.call(ctx, ref, func(ref Ref) (*request, error) {
		ref, data, err := encodeBody(ref, body)
		if err != nil {
			return nil, err
		}
		req, err := c.newWrite(ref, "create", http.MethodPost, jsonType, data, opts)
		// A name can be taken only once. A generated name, or an action, could happen twice.
		req.idempotent = opts.DryRun || ref.Name != "" && ref.Resource.Subresource == ""
		return req, err
	})
}

// Update replaces an object or a subresource. If the body has a resourceVersion, it must be current.
func (c *Client) Update(
	ctx context.Context, ref Ref, body *unstructured.Unstructured, opts WriteOptions,
) (*unstructured.Unstructured, error) {
	return c.call(ctx, ref, func(ref Ref) (*request, error) {
		ref, data, err := encodeBody(ref, body)
		if err != nil {
			return nil, err
		}
		return c.newWrite(ref, "update", http.MethodPut, jsonType, data, opts)
	})
}

// Apply is server-side apply, to an object or a subresource. An unknown field is always an error.
func (c *Client) Apply(
	ctx context.Context, ref Ref, body *unstructured.Unstructured, opts WriteOptions,
) (*unstructured.Unstructured, error) {
	// All that validation adds to an apply is a second parse of the body, for repeated keys. A map has none.
	query := url.Values{"fieldValidation": {metav1.FieldValidationIgnore}}
	return c.patch(ctx, ref, types.ApplyYAMLPatchType, opts, query, func(ref Ref) (Ref, []byte, error) {
		ref, data, err := encodeBody(ref, body)
		return ref, escapeForYAML(data), err
	})
}

// Patch sends patch, as it is, to an object or a subresource.
func (c *Client) Patch(
	ctx context.Context, ref Ref, patchType types.PatchType, patch []byte, opts WriteOptions,
) (*unstructured.Unstructured, error) {
	return c.patch(ctx, ref, patchType, opts, nil, func(ref Ref) (Ref, []byte, error) { return ref, patch, nil })
}

// patch lays query over the parameters that opts give.
func (c *Client) patch(
	ctx context.Context, ref Ref, patchType types.PatchType, opts WriteOptions, query url.Values,
	encode func(Ref) (Ref, []byte, error),
) (*unstructured.Unstructured, error) {
	var patch []byte
	object, err := c.call(ctx, ref, func(current Ref) (req *request, err error) {
		if ref, patch, err = encode(current); err != nil {
			return nil, err
		}
		req, err = c.newWrite(ref, "patch", http.MethodPatch, string(patchType), patch, opts)
		maps.Copy(req.query, query)
		req.idempotent = opts.DryRun || patchType != types.JSONPatchType || pinsResourceVersion(patch)
		return req, err
	})
	if patchType == types.ApplyYAMLPatchType &&
		isCustomScaleBug(ref.Resource, cmp.Or(opts.FieldManager, c.program), err) {
		if merge, jsonErr := yaml.YAMLToJSON(patch); jsonErr == nil {
			return c.Patch(ctx, ref, types.MergePatchType, merge, opts)
		}
	}
	return object, err
}

// isCustomScaleBug recognises a bug of kube-apiserver: it checks an apply to a custom resource's scale for conflicts,
// and then fails to convert the result. A merge patch has the same effect, but is recorded as an update, so the
// manager's next apply conflicts with the manager itself.
func isCustomScaleBug(r Resource, manager string, err error) bool {
	if err == nil || r.Subresource != "scale" || IsBuiltInGroup(r.Group) {
		return false
	}
	status := statusOf(err)
	if status.Code != http.StatusConflict || status.Details == nil || len(status.Details.Causes) == 0 {
		return strings.Contains(status.Message, "convert CR to an invalid group/version: autoscaling/v1")
	}
	return !slices.ContainsFunc(status.Details.Causes, func(cause metav1.StatusCause) bool {
		return !strings.HasPrefix(cause.Message, fmt.Sprintf(`conflict with %q with subresource "scale"`, manager))
	})
}

// newWrite returns a request even when it also returns an error.
func (c *Client) newWrite(ref Ref, verb, method, contentType string, body []byte, opts WriteOptions) (*request, error) {
	query := url.Values{"fieldManager": {cmp.Or(opts.FieldManager, c.program)}}
	if opts.DryRun {
		query.Set("dryRun", metav1.DryRunAll)
	}
	if opts.Strict {
		query.Set("fieldValidation", metav1.FieldValidationStrict)
	}
	if opts.Force && contentType == string(types.ApplyYAMLPatchType) {
		query.Set("force", "true")
	}
	path, err := ref.path(verb)
	req := &request{
		ref: ref, method: method, path: path, query: query, contentType: contentType, body: body,
		idempotent: true, onWarning: opts.OnWarning, withoutSpec: opts.WithoutSpec,
	}
	if opts.WithoutSpec {
		req.omitSpec(ref.Resource)
	}
	return req, err
}

// pinsResourceVersion reports whether a JSON patch can succeed only once. Others may, say, append twice.
func pinsResourceVersion(patch []byte) bool {
	type operation struct {
		Op    string          `json:"op"`
		Path  string          `json:"path"`
		Value json.RawMessage `json:"value"`
	}
	var operations []operation
	return json.Unmarshal(patch, &operations) == nil && slices.ContainsFunc(operations, func(o operation) bool {
		return o.Path == "/metadata/resourceVersion" && (o.Op == "test" || o.Op == "replace") &&
			string(o.Value) != `""` && string(o.Value) != "null"
	})
}

// explainRepeat points out a conflict that an earlier attempt of the same request may have caused.
func explainRepeat(req *request, err error) error {
	if req.maybeDone && statusCode(err) == http.StatusConflict && req.contentType != string(types.ApplyYAMLPatchType) {
		return fmt.Errorf("%w; an earlier attempt, whose answer was lost, may have succeeded", err)
	}
	return err
}
