package install

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/operator/names"
)

// step is a change to an object that is not in the manifests, or not as they have it.
type step struct {
	apply.Change
	perform func(context.Context, client.Client) error
}

func crdID() apply.ObjectID {
	return apply.ObjectID{
		APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Name: names.SubNamespaceCRD,
	}
}

func emptyObject(id apply.ObjectID) *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	u.SetAPIVersion(id.APIVersion)
	u.SetKind(id.Kind)
	u.SetNamespace(id.Namespace)
	u.SetName(id.Name)
	return u
}

func deletion(id apply.ObjectID, note string) step {
	deleted := apply.Change{Object: id, Action: apply.Delete, Note: note}
	return step{deleted, func(ctx context.Context, server client.Client) error {
		return client.IgnoreNotFound(server.Delete(ctx, emptyObject(id)))
	}}
}

func update[T any, P object[T]](id apply.ObjectID, note string, mutate func(P)) step {
	updated := apply.Change{Object: id, Action: apply.Update, Note: note}
	return step{updated, func(ctx context.Context, server client.Client) error {
		_, err := updateIfChanged(ctx, server, id, mutate)
		return err
	}}
}

// job is one install or uninstall, with what it has done so far or, in a dry run, would have.
type job struct {
	*Cluster
	dryRun bool
	result apply.Result
}

func (j *job) perform(ctx context.Context, steps ...step) error {
	for _, s := range steps {
		if !j.dryRun {
			if err := s.perform(ctx, j.Typed); err != nil {
				return fmt.Errorf("%s: %w", s.Object, err)
			}
		}
		j.result.Changes = append(j.result.Changes, s.Change)
	}
	return nil
}

// add records the outcome of a run of the apply engine.
func (j *job) add(result *apply.Result, err error) error {
	if result != nil {
		j.result.Changes = append(j.result.Changes, result.Changes...)
		j.result.Warnings = append(j.result.Warnings, result.Warnings...)
	}
	return err
}
