package tenancy

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
)

// FieldManager writes namespaces and statuses. It is Accurate's, so that after a take-over
// the operator can remove what Accurate applied.
const FieldManager = "accurate-controller"

const (
	labelCreatedBy = "app.kubernetes.io/created-by"
	createdBy      = "accurate"
)

// Metadata is the labels and annotations of a namespace or an object.
type Metadata struct {
	Labels, Annotations map[string]string
}

func (m Metadata) clone() Metadata {
	return Metadata{Labels: maps.Clone(m.Labels), Annotations: maps.Clone(m.Annotations)}
}

// SatisfiedBy reports whether live has all of m, and none of the written keys that m lacks.
// Keys that others wrote make no difference.
func (m Metadata) SatisfiedBy(live Metadata, written Keys) bool {
	return satisfied(m.Labels, live.Labels, written.Labels) &&
		satisfied(m.Annotations, live.Annotations, written.Annotations)
}

func satisfied(want, live map[string]string, written []string) bool {
	for key, value := range want {
		if got, ok := live[key]; !ok || got != value {
			return false
		}
	}
	return !slices.ContainsFunc(written, func(key string) bool {
		_, wanted := want[key]
		_, present := live[key]
		return present && !wanted
	})
}

// Keys names labels and annotations.
type Keys struct {
	Labels, Annotations []string
}

func (k Keys) clone() Keys {
	return Keys{Labels: slices.Clone(k.Labels), Annotations: slices.Clone(k.Annotations)}
}

// ownedFields is the part of a managedFields entry that names labels and annotations.
type ownedFields struct {
	Metadata struct {
		Labels      map[string]struct{} `json:"f:labels,omitempty"`
		Annotations map[string]struct{} `json:"f:annotations,omitempty"`
	} `json:"f:metadata"`
}

// add records the labels and annotations that entry owns.
func (k *Keys) add(entry metav1.ManagedFieldsEntry) {
	var owned ownedFields
	if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &owned) != nil {
		return
	}
	k.Labels = appendKeys(k.Labels, owned.Metadata.Labels)
	k.Annotations = appendKeys(k.Annotations, owned.Metadata.Annotations)
}

func appendKeys[V any](keys []string, fields map[string]V) []string {
	for field := range fields {
		if key, ok := strings.CutPrefix(field, "f:"); ok {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func copyKeys(to, from map[string]string, keep func(key string) bool) {
	for key, value := range from {
		if keep(key) {
			to[key] = value
		}
	}
}

// isTrackingKey reports whether a deployment tool uses the key to recognize its objects, and to prune them.
func isTrackingKey(key string) bool {
	switch key {
	case v2.AnnotationOnConflict:
		return false
	case corev1.LastAppliedConfigAnnotation, "app.kubernetes.io/instance", "app.kubernetes.io/managed-by",
		"argocd.argoproj.io/instance", "argocd.argoproj.io/tracking-id", "argocd.argoproj.io/installation-id",
		"argocd.argoproj.io/hook", "config.k8s.io/owning-inventory":
		return true
	}
	switch prefix, _, _ := strings.Cut(key, "/"); prefix {
	case "pando.dev", "applyset.kubernetes.io", "kustomize.toolkit.fluxcd.io", "helm.toolkit.fluxcd.io",
		"meta.helm.sh", "helm.sh", "kapp.k14s.io":
		return true
	}
	return false
}

// isControllerKey reports whether one of Kubernetes' controllers maintains the key on each object separately.
func isControllerKey(key string) bool {
	switch prefix, _, _ := strings.Cut(key, "/"); prefix {
	case "deployment.kubernetes.io", "pv.kubernetes.io", "volume.kubernetes.io", "endpoints.kubernetes.io":
		return true
	}
	return key == "volume.beta.kubernetes.io/storage-provisioner" ||
		key == "deprecated.daemonset.template.generation" ||
		slices.Contains(jobUIDLabels(), key)
}
