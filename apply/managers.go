package apply

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// role is what an entry of managedFields is to this applier.
type role int

const (
	roleSelf        role = iota
	rolePredecessor      // applied the same manifests by other means: its fields become ours
	roleHand             // a manual edit: drift where it meets a field of the manifest, and a leftover elsewhere
	roleTool             // another installer: a conflict where it meets the manifest, and a leftover elsewhere
	roleController       // a conflict where it meets the manifest; its other fields are its own business
	roleOperator         // Pando's own operator: a controller that the manifest may overrule
)

const (
	defaultManager = "pando"
	// rewriteManager holds what a rewrite has changed, until that is recorded as applied.
	rewriteManager = "pando-rewrite"
	// unknownManager is the server's name for whoever wrote an object that has no managedFields.
	unknownManager = "before-first-apply"

	operationApply = string(metav1.ManagedFieldsOperationApply)
)

// roleOf judges an entry by its name. One that it does not know counts as a controller.
func roleOf(entry map[string]any, live *object, self string) role {
	manager, applied := text(entry, "manager"), text(entry, "operation") == operationApply
	switch {
	case text(entry, "subresource") != "":
		if isHand(manager) {
			return roleHand
		}
	case manager == self && applied:
		return roleSelf
	case manager == defaultManager && !applied && lastAppliedText(live) == "":
		return roleOperator // earlier releases of it wrote under the program's name
	case manager == self, manager == rewriteManager, manager == "kubectl" && applied,
		manager == "kubectl-client-side-apply", manager == "kubectl-last-applied":
		return rolePredecessor
	case isHand(manager):
		return roleHand
	case isInstaller(manager):
		return roleTool
	}
	return roleController
}

func isHand(manager string) bool {
	switch manager {
	case "kubectl", unknownManager, "pando-create", "pando-replace", "pando-patch":
		return true
	}
	return strings.HasPrefix(manager, "kubectl-")
}

// isInstaller knows the tools that write whole manifests. Others are recognised by what they own.
func isInstaller(manager string) bool {
	switch manager {
	case "helm", "helm-controller", "kustomize-controller", "OpenAPI-Generator", "Swagger-Codegen", "ansible", "kapp",
		"argocd-controller", "argocd-application-controller", "argocd-server", "Terraform", "HashiCorp", "fleetagent":
		return true
	}
	return hasAnyPrefix(manager, "terraform-provider-", "pulumi-")
}

// isKnownController knows the controllers that are never taken for an installer, whatever they own.
func isKnownController(manager string) bool {
	switch manager {
	case "kube-controller-manager", "kube-apiserver", "kube-scheduler", "kubelet", "cloud-controller-manager", "k3s",
		"clusterrole-aggregation-controller", "pando-operator", "accurate-controller":
		return true
	}
	return isCopyManager(manager)
}

// isCopyManager reports whether a manager hands objects down a tree of namespaces.
func isCopyManager(manager string) bool {
	return manager == "accurate-controller" || hasAnyPrefix(manager, "pando-update-copy", "pando-create-copy")
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

func managedFieldsOf(obj *object) []map[string]any {
	return mapsAt(obj.Object, "metadata", "managedFields")
}
