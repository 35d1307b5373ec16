package apply

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

// questions are what an object leaves open about its own readiness. Only other objects can answer them,
// so they are asked when there is a wait, and not on every apply.
type questions struct {
	// noStatus is set for what may be a custom resource whose controller has yet to report.
	noStatus bool
	// storageClass is that of a claim that may be waiting for its first consumer.
	storageClass string
	// sources are an Addon's. Its generation does not move when they change.
	sources []manifest.Reference
}

func (q questions) isZero() bool { return !q.noStatus && q.storageClass == "" && len(q.sources) == 0 }

func questionsAbout(obj *object) (q questions) {
	switch kind := kindOf(obj); {
	case isExempt(obj):
	case kind == "Addon.pando.dev":
		q.sources = manifest.References(obj)
	case kind == "PersistentVolumeClaim":
		hasConsumer := text(obj.Object, "metadata", "annotations", "volume.kubernetes.io/selected-node") != ""
		if !hasConsumer && text(obj.Object, "spec", "volumeName") == "" {
			q.storageClass = text(obj.Object, "spec", "storageClassName")
		}
	case lacksStatus(obj):
		gvk := obj.GroupVersionKind()
		// Istio declares a status for every kind, and by default writes none.
		q.noStatus = strings.Contains(gvk.Group, ".") && !strings.HasSuffix(gvk.Group, ".istio.io") &&
			!builtInTypes().Recognizes(gvk) && status.GetLegacyConditionsFn(obj) == nil
	}
	return q
}

// criteriaFinder answers questions, each of them once.
type criteriaFinder struct {
	*run
	statusKinds memo[schema.GroupVersionKind, bool]
	lateClasses memo[string, bool]
}

// setCriteria gives each target its criteria, and marks as done those with nothing to wait for.
// A target whose questions cannot be answered fails, since a guess might let the wait pass early.
func (r *run) setCriteria(ctx context.Context, targets []*target) error {
	f := &criteriaFinder{run: r}
	limited, cancel := context.WithTimeout(ctx, max(r.opts.Timeout, time.Minute))
	defer cancel()
	return each(ctx, targets, func(_ context.Context, t *target) error {
		if t.err = f.answer(limited, t); t.err != nil {
			t.done = true
		}
		return nil
	})
}

func (f *criteriaFinder) answer(ctx context.Context, t *target) (err error) {
	t.criteria.jobSuccess = f.opts.WaitForJobs
	switch q := t.questions; {
	case q.noStatus:
		t.criteria.needsStatus, err = f.statusKinds.get(t.resource.GroupVersionKind(), func() (bool, error) {
			return f.reportsStatus(ctx, t.resource)
		})
		t.done = !t.criteria.needsStatus && t.reason == ""
	case q.storageClass != "":
		t.done, err = f.lateClasses.get(q.storageClass, func() (bool, error) { return f.bindsLate(ctx, q.storageClass) })
		if apierrors.IsForbidden(err) {
			t.done, err = f.saysItBindsLate(ctx, t), nil
		}
	case len(q.sources) > 0:
		t.criteria.sources, err = f.currentVersions(ctx, t)
	}
	return err
}

// reportsStatus reports whether a custom kind has a status subresource with conditions or an observedGeneration.
func (f *criteriaFinder) reportsStatus(ctx context.Context, resource kube.Resource) (bool, error) {
	kind := kindCRD.groupKind()
	crds := kube.Resource{Group: kind.Group, Version: "v1", Kind: kind.Kind, Plural: "customresourcedefinitions"}
	// The CRD comes first, since the published schema trails it.
	crd, err := f.get(ctx, kube.Ref{Resource: crds, Name: resource.Plural + "." + resource.Group})
	switch {
	case apierrors.IsForbidden(err):
		return f.publishesStatus(ctx, resource)
	case err != nil:
		return false, fmt.Errorf("read its CustomResourceDefinition: %w", err)
	case crd == nil:
		return false, nil
	}
	for _, version := range mapsAt(crd.Object, "spec", "versions") {
		if text(version, "name") == resource.Version && valueAt(version, "subresources", "status") != nil {
			fields := mapAt(version, "schema", "openAPIV3Schema", "properties", "status", "properties")
			return fields["conditions"] != nil || fields["observedGeneration"] != nil, nil
		}
	}
	return false, nil
}

// publishesStatus is reportsStatus for a user who may not read CRDs.
func (f *criteriaFinder) publishesStatus(ctx context.Context, resource kube.Resource) (bool, error) {
	it := &item{desired: &object{}, resource: resource}
	it.desired.SetGroupVersionKind(resource.GroupVersionKind())
	m, err := f.schemas.of(ctx, it)
	if err != nil || m.builtIn || !newKindResolver(f.client, nil).hasSubresource(ctx, it, "status") {
		return false, err
	}
	statusSchema, _ := m.root.field("status")
	conditions, _ := statusSchema.field("conditions")
	generation, _ := statusSchema.field("observedGeneration")
	return cmp.Or(conditions.schema, generation.schema) != nil, nil
}

// bindsLate reports whether the claims of a StorageClass stay pending until a pod uses them.
func (f *criteriaFinder) bindsLate(ctx context.Context, name string) (bool, error) {
	classes := kube.Resource{Group: "storage.k8s.io", Version: "v1", Kind: "StorageClass", Plural: "storageclasses"}
	class, err := f.get(ctx, kube.Ref{Resource: classes, Name: name})
	if err != nil {
		return false, fmt.Errorf("read StorageClass %s: %w", name, err)
	}
	return class != nil && text(class.Object, "volumeBindingMode") == "WaitForFirstConsumer", nil
}

// saysItBindsLate is bindsLate for a user who may not read StorageClasses. The volume controller
// says what a pending claim waits for in an Event, which it repeats every 15 seconds.
func (f *criteriaFinder) saysItBindsLate(ctx context.Context, claim *target) bool {
	ctx, cancel := context.WithTimeout(ctx, min(f.opts.Timeout, 20*time.Second))
	defer cancel()
	seen, synced := false, false
	for event, err := range f.client.Watch(ctx, eventResource(), eventsOf(claim)) {
		switch {
		case err != nil:
			return false
		case event.Type == kube.Synced:
			synced = true
		case text(event.Object.Object, "reason") == "WaitForFirstConsumer":
			return true
		default:
			seen = true
		}
		if seen && synced {
			break
		}
	}
	return false
}

// currentVersions returns the resourceVersion of each source that exists and that the user may read.
// One that the user may not read, the user has not just applied either.
func (f *criteriaFinder) currentVersions(ctx context.Context, addon *target) (sourceVersions, error) {
	versions := sourceVersions{}
	for _, source := range addon.questions.sources {
		plural := strings.ToLower(source.Kind) + "s"
		resource := kube.Resource{Version: "v1", Kind: source.Kind, Plural: plural, Namespaced: true}
		live, err := f.get(ctx, kube.Ref{Resource: resource, Namespace: addon.id.Namespace, Name: source.Name})
		switch {
		case apierrors.IsForbidden(err):
		case err != nil:
			return nil, fmt.Errorf("read its source %s %s: %w", source.Kind, source.Name, err)
		case live != nil:
			versions[source] = live.GetResourceVersion()
		}
	}
	return versions, nil
}
