package merge

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	tenancy "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
)

// role classifies an entry of managedFields.
type role int

const (
	roleSelf        role = iota
	rolePredecessor      // applied the same manifests by other means: its fields become ours
	roleManual           // a manual edit: drift where it meets a field of the manifest, and a leftover elsewhere
	roleTool             // another installer: a conflict where it meets the manifest, and a leftover elsewhere
	roleController       // a conflict where it meets the manifest; its other fields are left alone
	roleOperator         // Pando's own operator: a controller that the manifest may override
)

const (
	// DefaultManager is the field manager unless the options name another.
	DefaultManager = "pando"
	// RewriteManager owns what a rewrite has changed, until that is recorded as applied.
	RewriteManager = "pando-rewrite"
	// unknownManager is the server's name for whoever wrote an object that has no managedFields.
	unknownManager = "before-first-apply"

	operationApply = string(metav1.ManagedFieldsOperationApply)
)

// roleOf classifies an entry by its manager's name. An unknown manager counts as a controller.
func roleOf(entry map[string]any, live *meta.Object, self string) role {
	manager, applied := jsontree.Text(entry, "manager"), jsontree.Text(entry, "operation") == operationApply
	switch {
	case jsontree.Text(entry, "subresource") != "":
		if isManualEdit(manager) {
			return roleManual
		}
	case manager == self && applied:
		return roleSelf
	case manager == DefaultManager && !applied && meta.LastApplied(live) == "":
		return roleOperator // earlier releases of it wrote under the program's name
	case manager == self, manager == RewriteManager, manager == "kubectl" && applied,
		manager == "kubectl-client-side-apply", manager == "kubectl-last-applied":
		return rolePredecessor
	case isManualEdit(manager):
		return roleManual
	case isInstaller(manager):
		return roleTool
	}
	return roleController
}

// isManualEdit reports whether a manager stands for a manual edit.
func isManualEdit(manager string) bool {
	switch manager {
	case "kubectl", unknownManager, "pando-create", "pando-replace", "pando-patch":
		return true
	}
	return strings.HasPrefix(manager, "kubectl-")
}

// isInstaller reports whether a manager is a known tool that writes whole manifests. Others are recognised by what
// they own.
func isInstaller(manager string) bool {
	switch manager {
	case "helm", "helm-controller", "kustomize-controller", "OpenAPI-Generator", "Swagger-Codegen", "ansible", "kapp",
		"argocd-controller", "argocd-application-controller", "argocd-server", "Terraform", "HashiCorp", "fleetagent":
		return true
	}
	return hasAnyPrefix(manager, "terraform-provider-", "pulumi-")
}

// isKnownController reports whether a manager is never taken for an installer, whatever it owns.
func isKnownController(manager string) bool {
	switch manager {
	case "kube-controller-manager", "kube-apiserver", "kube-scheduler", "kubelet", "cloud-controller-manager", "k3s",
		"clusterrole-aggregation-controller", "pando-operator", "accurate-controller":
		return true
	}
	return isCopyManager(manager)
}

// isCopyManager reports whether a manager propagates objects down a tree of namespaces.
func isCopyManager(manager string) bool {
	return manager == "accurate-controller" || hasAnyPrefix(manager, "pando-update-copy", "pando-create-copy")
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

// CopiedFrom returns the namespace from which tenancy keeps a propagated copy up to date, or "".
func CopiedFrom(live *meta.Object) string {
	annotations := jsontree.Map(live.Object, "metadata", "annotations")
	isCopied := func(entry map[string]any) bool { return isCopyManager(jsontree.Text(entry, "manager")) }
	isKeptUpToDate := annotations[tenancy.AnnotationPropagate] == tenancy.PropagateUpdate
	if !isKeptUpToDate || !slices.ContainsFunc(meta.ManagedFields(live), isCopied) {
		return ""
	}
	return jsontree.Text(annotations, tenancy.AnnotationFrom)
}

// WasAppliedToSet reports whether an object got its ApplySet label by being applied, and not by being copied from a
// member, as the Endpoints of a Service are.
func WasAppliedToSet(live *meta.Object, self string) bool {
	copied := false
	for _, entry := range meta.ManagedFields(live) {
		metadata := jsontree.Get(entry, "fieldsV1", "f:metadata")
		if jsontree.Get(metadata, "f:labels", "f:"+meta.PartOfLabel) == nil {
			continue
		}
		manager := jsontree.Text(entry, "manager")
		applied := jsontree.Text(entry, "operation") == operationApply && metav1.GetControllerOfNoCopy(live) == nil
		appliedClientSide := manager == "kubectl-client-side-apply" &&
			jsontree.Get(metadata, "f:annotations", "f:"+meta.LastAppliedAnnotation) != nil
		if applied || appliedClientSide || manager == self || manager == RewriteManager || manager == unknownManager {
			return true
		}
		copied = true
	}
	return !copied
}
