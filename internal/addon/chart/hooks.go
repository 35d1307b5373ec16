package chart

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pando-k8s/pando/manifest"
)

// HookAnnotation lists the events at which an object is created, in place of being part of the release.
const HookAnnotation = "helm.sh/hook"

// Event is when a hook runs.
type Event string

// The events of Helm's hooks. Tests are never run.
const (
	PreInstall   Event = "pre-install"
	PostInstall  Event = "post-install"
	PreUpgrade   Event = "pre-upgrade"
	PostUpgrade  Event = "post-upgrade"
	PreRollback  Event = "pre-rollback"
	PostRollback Event = "post-rollback"
	PreDelete    Event = "pre-delete"
	PostDelete   Event = "post-delete"
)

// DeletePolicy says when the object of a hook is deleted.
type DeletePolicy string

// Helm's delete policies.
const (
	BeforeHookCreation DeletePolicy = "before-hook-creation"
	HookSucceeded      DeletePolicy = "hook-succeeded"
	HookFailed         DeletePolicy = "hook-failed"
)

// Hook is an object with Helm's hook annotations.
type Hook struct{ manifest.Object }

func (h Hook) annotationList(key string) (items []string) {
	for item := range strings.SplitSeq(h.GetAnnotations()[key], ",") {
		if item = strings.ToLower(strings.TrimSpace(item)); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// RunsAt reports whether the hook runs at an event.
func (h Hook) RunsAt(event Event) bool {
	return slices.Contains(h.annotationList(HookAnnotation), string(event))
}

// HasPolicy reports whether the hook has a delete policy. One that names none has BeforeHookCreation.
func (h Hook) HasPolicy(policy DeletePolicy) bool {
	policies := h.annotationList("helm.sh/hook-delete-policy")
	return slices.Contains(policies, string(policy)) || (len(policies) == 0 && policy == BeforeHookCreation)
}

func (h Hook) weight() int {
	weight, _ := strconv.Atoi(h.GetAnnotations()["helm.sh/hook-weight"]) // Helm too takes anything else for 0.
	return weight
}

// HooksAt returns the hooks of an event in Helm's order: by weight, then by name, and a Job or a Pod after
// the objects of the same name that it may need.
func HooksAt(hooks []Hook, event Event) []Hook {
	kindOrder := []string{"Namespace", "ServiceAccount", "Secret", "ConfigMap", "PersistentVolumeClaim",
		"ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding", "Service", "Pod", "Job"}
	rank := func(h Hook) int {
		if i := slices.Index(kindOrder, h.GetKind()); i >= 0 {
			return i
		}
		return slices.Index(kindOrder, "Service")
	}
	selected := slices.DeleteFunc(slices.Clone(hooks), func(h Hook) bool { return !h.RunsAt(event) })
	slices.SortStableFunc(selected, func(a, b Hook) int {
		return cmp.Or(cmp.Compare(a.weight(), b.weight()), cmp.Compare(a.GetName(), b.GetName()), rank(a)-rank(b))
	})
	return selected
}

// SeparateHooks moves the hooks of r.Objects to r.Hooks, and drops tests. A CRD that is a hook goes to r.CRDs,
// since Helm never deletes one either.
func (r *Rendered) SeparateHooks() {
	events := []Event{
		PreInstall, PostInstall, PreUpgrade, PostUpgrade, PreRollback, PostRollback, PreDelete, PostDelete,
	}
	isUnknown := func(name string) bool {
		return !slices.Contains(events, Event(name)) && name != "test" && name != "test-success"
	}
	r.Objects = slices.DeleteFunc(r.Objects, func(object manifest.Object) bool {
		if _, isHook := object.GetAnnotations()[HookAnnotation]; !isHook {
			return false
		}
		hook := Hook{object}
		names := hook.annotationList(HookAnnotation)
		switch unknown := slices.IndexFunc(names, isUnknown); {
		case unknown >= 0:
			r.Warnings = append(r.Warnings, manifest.Warning{Position: object.Position, Message: fmt.Sprintf(
				"%s %s is left out, as Helm does, because %q is no hook event",
				hook.GetKind(), hook.GetName(), names[unknown])})
		case !slices.ContainsFunc(events, hook.RunsAt): // It is a test.
		case hook.GetKind() == "CustomResourceDefinition":
			r.CRDs = append(r.CRDs, object)
		default:
			r.Hooks = append(r.Hooks, hook)
		}
		return true
	})
}
