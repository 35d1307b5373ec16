package tenancy

import (
	"maps"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The kinds that the rules treat specially.
var (
	kindNetworkPolicy  = schema.GroupKind{Group: networkingv1.GroupName, Kind: "NetworkPolicy"}
	kindResourceQuota  = schema.GroupKind{Kind: "ResourceQuota"}
	kindLimitRange     = schema.GroupKind{Kind: "LimitRange"}
	kindRole           = schema.GroupKind{Group: rbacv1.GroupName, Kind: "Role"}
	kindRoleBinding    = schema.GroupKind{Group: rbacv1.GroupName, Kind: "RoleBinding"}
	kindConfigMap      = schema.GroupKind{Kind: "ConfigMap"}
	kindSecret         = schema.GroupKind{Kind: "Secret"}
	kindService        = schema.GroupKind{Kind: "Service"}
	kindServiceAccount = schema.GroupKind{Kind: "ServiceAccount"}
	kindVolumeClaim    = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	kindJob            = schema.GroupKind{Group: batchv1.GroupName, Kind: "Job"}
)

// Stage orders the writes in one namespace.
type Stage int

// Restrictions come first and access last, so that nobody gets access to a namespace that is not yet restricted.
const (
	StageRestrictions Stage = iota
	StageContent
	StageAccess
)

// StageOf returns the stage in which objects of a kind are written.
func StageOf(kind schema.GroupKind) Stage {
	switch kind {
	case kindNetworkPolicy, kindResourceQuota, kindLimitRange:
		return StageRestrictions
	case kindRoleBinding:
		return StageAccess
	default:
		return StageContent
	}
}

// IsPolicy reports whether a source of this kind, in update mode, overwrites any object of the same name.
func IsPolicy(kind schema.GroupKind) bool { return StageOf(kind) != StageContent || kind == kindRole }

// ContainsData reports whether recreating an object of this kind would lose data.
func ContainsData(kind schema.GroupKind) bool { return kind == kindVolumeClaim }

func jobUIDLabels() []string { return []string{batchv1.ControllerUidLabel, "controller-uid"} }

// allocatedFields lists the fields of u that the cluster fills in for each object by itself.
// They are not copied and not compared, and an update leaves them as they are.
func allocatedFields(u *unstructured.Unstructured) [][]string {
	switch u.GroupVersionKind().GroupKind() {
	case kindServiceAccount:
		return [][]string{{"secrets"}}
	case kindVolumeClaim:
		return [][]string{{"spec", "volumeName"}}
	case kindJob:
		if manual, _, _ := unstructured.NestedBool(u.Object, "spec", "manualSelector"); manual {
			return nil
		}
		fields := [][]string{{"spec", "selector"}}
		for _, label := range jobUIDLabels() {
			fields = append(fields, []string{"spec", "template", "metadata", "labels", label})
		}
		return fields
	}
	return nil
}

// portableContent returns the part of u that is the same in a source and its copies. It may share memory with u.
func portableContent(u *unstructured.Unstructured) map[string]any {
	content := maps.Clone(u.Object)
	delete(content, "metadata")
	delete(content, "status")
	allocated, isService := allocatedFields(u), u.GroupVersionKind().GroupKind() == kindService
	if len(allocated) == 0 && !isService {
		return content
	}
	content = runtime.DeepCopyJSON(content)
	for _, field := range allocated {
		unstructured.RemoveNestedField(content, field...)
	}
	if spec, ok := content["spec"].(map[string]any); ok && isService {
		dropServiceAddresses(spec)
	}
	return content
}

// dropServiceAddresses removes what the API server allocates. On an update, it keeps those values by itself.
func dropServiceAddresses(spec map[string]any) {
	if spec["clusterIP"] != corev1.ClusterIPNone {
		delete(spec, "clusterIP")
		delete(spec, "clusterIPs")
	}
	delete(spec, "healthCheckNodePort")
	for _, port := range objectsIn(spec["ports"]) {
		delete(port, "nodePort")
	}
}

// isPlaceholder reports whether u is the default ServiceAccount as Kubernetes makes it in every namespace.
// No user has made or changed it, so a source may replace it.
func isPlaceholder(u *unstructured.Unstructured) bool {
	if u.GetName() != "default" || u.GroupVersionKind().GroupKind() != kindServiceAccount {
		return false
	}
	const typeFields = 2 // apiVersion and kind
	return len(portableContent(u)) == typeFields && len(u.GetLabels()) == 0 && len(u.GetAnnotations()) == 0
}
