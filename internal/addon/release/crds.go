package release

import (
	"context"
	"fmt"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/pando-k8s/pando/internal/text/shorten"
	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

const (
	setIDLabel  = "applyset.kubernetes.io/id"
	partOfLabel = "applyset.kubernetes.io/part-of"

	pruneAnnotation = "pando.dev/prune"
)

var customResourceDefinitions = kube.Resource{
	Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition", Plural: "customresourcedefinitions",
}

// ownCRDs returns those of crds/ that this release installs and upgrades, marked so that they are never pruned.
// A CRD that someone else installed is left alone, as Helm does, so several releases can share it.
func (r *Release) ownCRDs(ctx context.Context, crds []manifest.Object) ([]manifest.Object, []manifest.Warning, error) {
	if len(crds) == 0 {
		return nil, nil, nil
	}
	parent, err := getIfExists(ctx, r.client, secretRef(r.options.Apply.Namespace, r.options.Apply.ApplySet))
	if err != nil {
		return nil, nil, fmt.Errorf("read the set's parent: %w", err)
	}
	setOf := map[string]string{}
	for crd, err := range r.client.List(ctx, customResourceDefinitions, kube.ListOptions{MetadataOnly: true}) {
		if apierrors.IsForbidden(err) {
			return nil, leftAlone(crds, "you may not list CRDs"), nil
		} else if err != nil {
			return nil, nil, fmt.Errorf("list the CRDs: %w", err)
		}
		setOf[crd.GetName()] = crd.GetLabels()[partOfLabel]
	}
	var own, foreign []manifest.Object
	for _, crd := range crds {
		set, exists := setOf[crd.GetName()]
		isMember := parent != nil && set == parent.GetLabels()[setIDLabel]
		if exists && !isMember && (set != "" || !r.options.Apply.TakeOver) {
			foreign = append(foreign, crd)
			continue
		}
		crd.Unstructured = withAnnotation(crd.Unstructured, pruneAnnotation, "false")
		own = append(own, crd)
	}
	return own, leftAlone(foreign, "someone else installed them"), nil
}

func leftAlone(crds []manifest.Object, reason string) []manifest.Warning {
	if len(crds) == 0 {
		return nil
	}
	names := make([]string, len(crds))
	for i, crd := range crds {
		names[i] = crd.GetName()
	}
	return []manifest.Warning{{Position: crds[0].Position,
		Message: fmt.Sprintf("these CRDs are neither installed nor upgraded, since %s: %s",
			reason, shorten.List(names))}}
}

// withAnnotation copies only as much of an object as it changes, since a CRD may be large.
func withAnnotation(object *unstructured.Unstructured, key, value string) *unstructured.Unstructured {
	copied := &unstructured.Unstructured{Object: maps.Clone(object.Object)}
	copied.Object["metadata"] = runtime.DeepCopyJSONValue(object.Object["metadata"])
	annotations := map[string]string{}
	maps.Copy(annotations, object.GetAnnotations())
	annotations[key] = value
	copied.SetAnnotations(annotations)
	return copied
}
