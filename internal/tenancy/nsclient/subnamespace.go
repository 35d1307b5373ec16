package nsclient

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/tenancy"
	"github.com/pando-k8s/pando/kube"
)

// StalledError says that a change was made, but that the operator cannot finish it without help.
type StalledError struct {
	Parent, Name string
	Status
}

func (e *StalledError) Error() string {
	return fmt.Sprintf("SubNamespace %s/%s is stalled: %s", e.Parent, e.Name, e.Message)
}

// Request is what a new SubNamespace has besides its name.
type Request struct {
	Spec v2.SubNamespaceSpec
	// TTL is empty for one that does not expire.
	TTL string
}

// minTimeLeft is enough to finish a move. Half-way through, an expiry would delete the namespace in its new place.
const minTimeLeft = time.Minute

// requestLike returns the request for a SubNamespace that takes the place of sub, and expires when that would have.
func requestLike(sub *v2.SubNamespace) (Request, error) {
	expiry, err := tenancy.Expiry(sub)
	if err != nil {
		return Request{}, fmt.Errorf("SubNamespace %s/%s: %w", sub.Namespace, sub.Name, err)
	}
	request := Request{Spec: sub.Spec}
	if !expiry.IsZero() {
		request.TTL = max(time.Until(expiry), minTimeLeft).Round(time.Second).String()
	}
	return request, nil
}

// Create plans a new sub-namespace.
func (c *Client) Create(ctx context.Context, name, parent string, request Request) (*Plan, error) {
	plan := &Plan{
		Preview: Preview{Summary: fmt.Sprintf("create %s below %s", name, parent), Effects: []Effect{}},
		pending: func(ctx context.Context) (string, error) { return c.pendingSubNamespace(ctx, parent, name, "") },
	}
	sub, err := c.subNamespace(ctx, parent, name)
	switch {
	case err != nil:
		return nil, err
	case sub != nil && sub.DeletionTimestamp != nil:
		return nil, fmt.Errorf("SubNamespace %s/%s is being deleted; try again once it is gone", parent, name)
	case sub != nil && !equality.Semantic.DeepEqual(sub.Spec, request.Spec):
		return nil, fmt.Errorf("SubNamespace %s/%s exists with other labels or annotations; "+
			"change it with 'pando patch' or 'pando apply'", parent, name)
	case sub != nil && request.TTL != "" && request.TTL != sub.Annotations[v2.AnnotationTTL]:
		return nil, fmt.Errorf("SubNamespace %s/%s exists with another TTL, or none; change its annotation %s",
			parent, name, v2.AnnotationTTL)
	case sub != nil:
		return plan, nil
	}
	if ns, err := c.namespace(ctx, name); ignoreInvisible(err) != nil {
		return nil, err
	} else if err == nil && ns.Parent() != parent && !ns.Terminating {
		return nil, fmt.Errorf("namespace %s exists; "+
			"choose another name, or bring it here with 'pando ns graft' or 'pando ns move'", name)
	}
	plan.add(func(ctx context.Context) error { return c.createSubNamespace(ctx, parent, name, request, false) })
	return plan, c.createSubNamespace(ctx, parent, name, request, true)
}

func (c *Client) createSubNamespace(
	ctx context.Context, parent, name string, request Request, dryRun bool,
) error {
	metadata := metav1.ObjectMeta{Namespace: parent, Name: name}
	if request.TTL != "" {
		metadata.Annotations = map[string]string{v2.AnnotationTTL: request.TTL}
	}
	opts := kube.WriteOptions{DryRun: dryRun, FieldManager: fieldManager}
	err := c.postSubNamespace(ctx, metadata, request.Spec, opts)
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	if apierrors.IsNotFound(err) {
		if _, parentErr := c.namespace(ctx, parent); !apierrors.IsNotFound(parentErr) {
			return fmt.Errorf("this cluster does not serve SubNamespaces; "+
				"an admin can add them with 'pando install': %w", err)
		}
	}
	return err
}

func (c *Client) postSubNamespace(
	ctx context.Context, metadata metav1.ObjectMeta, spec v2.SubNamespaceSpec, opts kube.WriteOptions,
) error {
	body, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&v2.SubNamespace{
		TypeMeta:   metav1.TypeMeta{APIVersion: v2.GroupVersion.String(), Kind: "SubNamespace"},
		ObjectMeta: metadata,
		Spec:       spec,
	})
	if err == nil {
		ref := subNamespaceRef(metadata.Namespace, metadata.Name)
		_, err = c.kube.Create(ctx, ref, &unstructured.Unstructured{Object: body}, opts)
	}
	return err
}

func (c *Client) deleteSubNamespace(ctx context.Context, parent, name string) error {
	if err := c.kube.Delete(ctx, subNamespaceRef(parent, name), kube.DeleteOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

// pendingSubNamespace says why a SubNamespace is not ready.
// A stall is a *StalledError, unless its reason is transientReason.
func (c *Client) pendingSubNamespace(ctx context.Context, parent, name, transientReason string) (string, error) {
	sub, err := c.subNamespace(ctx, parent, name)
	if sub == nil {
		return "", ignoreInvisible(err)
	}
	switch status := statusOf(sub); {
	case status.State == v2.StateReady:
		return "", nil
	case status.State == v2.StateStalled && status.Reason != transientReason:
		return "", &StalledError{Parent: parent, Name: name, Status: status}
	default:
		return fmt.Sprintf("%s is not ready: %s", name, status.Message), nil
	}
}
