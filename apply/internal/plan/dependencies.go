package plan

import (
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/servererr"
	"github.com/pando-k8s/pando/internal/text/apierror"
	"github.com/pando-k8s/pando/manifest"
)

// SkipDependents skips the items of a wave that cannot work after an earlier failure.
func (in *Input) SkipDependents(wave []*Item) {
	if !slices.ContainsFunc(in.Items, (*Item).Failed) {
		return
	}
	for _, it := range wave {
		if cause := in.failedDependency(it); cause != nil {
			it.Skip(fmt.Sprintf("it depends on %s, which was not applied", cause.Change.Object))
		}
	}
}

func (in *Input) failedDependency(it *Item) *Item {
	for _, dependency := range it.Dependencies {
		// A namespace that could not be changed can still be filled.
		if dependency.Failed() && (dependency.Presence == Missing || dependency.Key.Kind == meta.KindAPIService) {
			return dependency
		}
	}
	var used []*Item
	for _, ref := range manifest.References(it.Desired) {
		used = append(used, in.byKey[meta.Key{Kind: meta.Kind(ref.Kind), Namespace: it.Key.Namespace, Name: ref.Name}])
	}
	for _, service := range backendServices(it.Desired) {
		used = append(used, in.backend(service)...)
	}
	if i := slices.IndexFunc(used, func(other *Item) bool { return other != nil && other.Failed() }); i >= 0 {
		return used[i]
	}
	return nil
}

// backend returns a Service of the input and the workloads that it selects.
func (in *Input) backend(serviceKey meta.Key) []*Item {
	service := in.byKey[serviceKey]
	if service == nil {
		return nil
	}
	found := []*Item{service}
	selector := labelSet(jsontree.Map(service.Desired.Object, "spec", "selector"))
	for _, it := range in.Items {
		podLabels := labelSet(jsontree.Map(it.Desired.Object, "spec", "template", "metadata", "labels"))
		if it.Key.Namespace == serviceKey.Namespace && len(selector) > 0 && selector.AsSelector().Matches(podLabels) {
			found = append(found, it)
		}
	}
	return found
}

// backendServices names the Services that a webhook configuration or an APIService sends requests to.
func backendServices(obj *meta.Object) []meta.Key {
	if TierOf(meta.KindOf(obj)) != tierInterceptor {
		return nil
	}
	services := []map[string]any{jsontree.Map(obj.Object, "spec", "service")}
	for _, webhook := range jsontree.Maps(obj.Object, "webhooks") {
		services = append(services, jsontree.Map(webhook, "clientConfig", "service"))
	}
	var keys []meta.Key
	for _, service := range services {
		namespace := jsontree.Text(service, "namespace")
		name := jsontree.Text(service, "name")
		keys = append(keys, meta.Key{Kind: meta.KindService, Namespace: namespace, Name: name})
	}
	return keys
}

func labelSet(fields map[string]any) labels.Set {
	set := labels.Set{}
	for name := range fields {
		set[name] = jsontree.Text(fields, name)
	}
	return set
}

// NamespaceDependency returns the item that makes this one's namespace exist, or nil.
func (it *Item) NamespaceDependency() *Item {
	for _, dependency := range it.Dependencies {
		if it.Key.Namespace != "" && NamespaceCreatedBy(dependency) == it.Key.Namespace {
			return dependency
		}
	}
	return nil
}

// MissingDependency says, in a plan, what has to exist before the server can check the item.
func (it *Item) MissingDependency() string {
	for _, dependency := range it.Dependencies {
		if dependency.Change.Action == Create {
			return fmt.Sprintf("%s does not exist yet", dependency.Change.Object)
		}
	}
	return ""
}

// MissingSetting returns the new object of this run that admission has reported as missing, or nil.
func (in *Input) MissingSetting(it *Item, err error) *Item {
	if (!apierrors.IsForbidden(err) && !apierrors.IsNotFound(err)) || !strings.Contains(err.Error(), " found") {
		return nil
	}
	for _, other := range in.Items {
		// Settings come in an earlier wave, so their outcome is final.
		earlier := TierOf(other.Key.Kind) == tierSetting && other.Rank < it.Rank
		inScope := other.Key.Namespace == "" || other.Key.Namespace == it.Key.Namespace
		if earlier && inScope && other.Change.Action == Create && servererr.SaysMissing(err, other.Change.Object) {
			return other
		}
	}
	return nil
}

// IsServerLag reports whether an error only means that the server has not caught up with an earlier write of this run.
func (in *Input) IsServerLag(it *Item, err error) bool {
	defaultAccount := meta.ID{Kind: "ServiceAccount", Name: "default"}
	if servererr.SaysMissing(err, defaultAccount) || in.MissingSetting(it, err) != nil ||
		strings.Contains(err.Error(), "status unknown for quota") {
		return true
	}
	return slices.ContainsFunc(it.Dependencies, func(dependency *Item) bool {
		switch {
		case dependency.Key.Kind == meta.KindSubNamespace && dependency.Change.Action == Create &&
			servererr.IsRBACDenial(err):
			return true // the bindings that it inherits have yet to reach the authorizer
		case dependency.Key.Kind == meta.KindCRD && dependency.Written() && servererr.IsUnknownField(err):
			return true
		}
		return dependency.Written() && apierrors.IsNotFound(err)
	})
}

// MayBeCausedBy reports whether the item may have been rejected because of the current state of a dependency.
func MayBeCausedBy(err error, it, dependency *Item) bool {
	if dependency.Key.Kind == meta.KindCRD {
		return !apierror.IsImmutable(err) &&
			(apierrors.IsInvalid(err) || apierrors.IsNotFound(err) || servererr.IsUnknownField(err))
	}
	return IsTreeRejection(err, it)
}

// IsTreeRejection reports whether admission may have rejected the item because of other namespaces in its tree.
func IsTreeRejection(err error, it *Item) bool {
	return NamespaceCreatedBy(it) != "" && strings.Contains(err.Error(), "admission webhook")
}
