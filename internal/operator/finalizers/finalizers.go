// Package finalizers adds and removes the operator's finalizers, and says when a deletion must not be acted on.
package finalizers

import (
	"context"
	"encoding/json"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Finalizer is the finalizer of one custom resource.
type Finalizer struct {
	Name string
	// CRD is the name of the resource's CustomResourceDefinition.
	CRD          string
	FieldManager string
}

// On reports whether obj has the finalizer.
func (f Finalizer) On(obj metav1.Object) bool { return slices.Contains(obj.GetFinalizers(), f.Name) }

// Set adds or removes the finalizer. It fails with a conflict if obj is not the current version.
func (f Finalizer) Set(
	ctx context.Context, objects dynamic.ResourceInterface, obj metav1.Object, present bool,
) (*unstructured.Unstructured, error) {
	list := slices.DeleteFunc(slices.Clone(obj.GetFinalizers()), func(name string) bool { return name == f.Name })
	if present {
		list = append(list, f.Name)
	}
	return replace(ctx, objects, obj, list, f.FieldManager)
}

// Required reports whether obj should have the finalizer, given whether its spec asks for cleanup on deletion.
// An object that is being deleted cannot gain it, and does not keep it while the CRD is being deleted.
func (f Finalizer) Required(ctx context.Context, server client.Reader, obj metav1.Object, cleanup bool) (bool, error) {
	if !cleanup || obj.GetDeletionTimestamp() == nil {
		return cleanup, nil
	}
	if !f.On(obj) {
		return false, nil
	}
	deleted, err := f.CRDDeleted(ctx, server)
	return !deleted, err
}

// CRDDeleted reports whether the CRD is being deleted or is gone. That deletes every resource of its kind, which is
// never meant as an order to destroy what they manage. server must not read from a cache.
func (f Finalizer) CRDDeleted(ctx context.Context, server client.Reader) (bool, error) {
	crd := &metav1.PartialObjectMetadata{}
	crd.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	err := server.Get(ctx, client.ObjectKey{Name: f.CRD}, crd)
	return apierrors.IsNotFound(err) || crd.DeletionTimestamp != nil, client.IgnoreNotFound(err)
}

// RemoveAll removes every finalizer from obj. It fails with a conflict if obj is not the current version.
func RemoveAll(
	ctx context.Context, objects dynamic.ResourceInterface, obj metav1.Object,
) (*unstructured.Unstructured, error) {
	return replace(ctx, objects, obj, nil, "")
}

func replace(
	ctx context.Context, objects dynamic.ResourceInterface, obj metav1.Object, list []string, fieldManager string,
) (*unstructured.Unstructured, error) {
	type metadata struct {
		ResourceVersion string   `json:"resourceVersion"`
		Finalizers      []string `json:"finalizers"`
	}
	patch, err := json.Marshal(map[string]metadata{"metadata": {obj.GetResourceVersion(), list}})
	if err != nil {
		return nil, err
	}
	opts := metav1.PatchOptions{FieldManager: fieldManager}
	return objects.Patch(ctx, obj.GetName(), types.MergePatchType, patch, opts)
}
