package wait

import (
	"context"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/pando-k8s/pando/apply/internal/defaults"
	"github.com/pando-k8s/pando/apply/internal/fetch"
	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/openapi"
	"github.com/pando-k8s/pando/apply/internal/parallel"
	"github.com/pando-k8s/pando/apply/internal/readiness"
	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

// lookups are the facts about an object's readiness that only other objects can tell. They are looked up when
// there is a wait, and not on every apply.
type lookups struct {
	// noStatus is set for what may be a custom resource whose controller has yet to report.
	noStatus bool
	// storageClass is that of a claim that may be waiting for its first consumer.
	storageClass string
	// sources are an Addon's. Its generation does not move when they change.
	sources []manifest.Reference
}

func (q lookups) isZero() bool { return !q.noStatus && q.storageClass == "" && len(q.sources) == 0 }

func lookupsFor(obj *meta.Object) (q lookups) {
	switch kind := meta.KindOf(obj); {
	case readiness.IsExempt(obj):
	case kind == "Addon.pando.dev":
		q.sources = manifest.References(obj)
	case kind == meta.KindPVC:
		hasConsumer := jsontree.Text(obj.Object, "metadata", "annotations", "volume.kubernetes.io/selected-node") != ""
		if !hasConsumer && jsontree.Text(obj.Object, "spec", "volumeName") == "" {
			q.storageClass = jsontree.Text(obj.Object, "spec", "storageClassName")
		}
	case readiness.LacksStatus(obj):
		gvk := obj.GroupVersionKind()
		// Istio declares a status for every kind, and by default writes none.
		q.noStatus = strings.Contains(gvk.Group, ".") && !strings.HasSuffix(gvk.Group, ".istio.io") &&
			!defaults.HasGoType(gvk) && status.GetLegacyConditionsFn(obj) == nil
	}
	return q
}

// criteriaFinder does the lookups of one wait, each of them once.
type criteriaFinder struct {
	client  *kube.Client
	reader  fetch.Reader
	schemas *openapi.Store
	opts    Options

	statusKinds parallel.Memo[schema.GroupVersionKind, bool]
	lateClasses parallel.Memo[string, bool]
}

// setCriteria gives each target its criteria, and marks as done those with nothing to wait for. A target whose
// lookup fails is failed, since a guess might let the wait pass early.
func (w *Waiter) setCriteria(ctx context.Context, targets []*Target) error {
	f := &criteriaFinder{client: w.client, reader: w.reader, schemas: w.schemas, opts: w.opts}
	limited, cancel := context.WithTimeout(ctx, max(w.opts.Timeout, time.Minute))
	defer cancel()
	return parallel.Each(ctx, targets, func(_ context.Context, t *Target) error {
		if t.Err = f.lookUp(limited, t); t.Err != nil {
			t.done = true
		}
		return nil
	})
}

func (f *criteriaFinder) lookUp(ctx context.Context, t *Target) (err error) {
	t.criteria.JobSuccess = f.opts.WaitForJobs
	switch q := t.lookups; {
	case q.noStatus:
		t.criteria.NeedsStatus, err = f.statusKinds.Get(t.resource.GroupVersionKind(), func() (bool, error) {
			return f.reportsStatus(ctx, t.resource)
		})
		t.done = !t.criteria.NeedsStatus && t.reason == ""
	case q.storageClass != "":
		lookUp := func() (bool, error) { return f.bindsLate(ctx, q.storageClass) }
		t.done, err = f.lateClasses.Get(q.storageClass, lookUp)
		if apierrors.IsForbidden(err) {
			t.done, err = f.bindsLateByEvents(ctx, t), nil
		}
	case len(q.sources) > 0:
		t.criteria.Sources, err = f.currentVersions(ctx, t)
	}
	return err
}

// reportsStatus reports whether a custom kind has a status subresource with conditions or an observedGeneration.
func (f *criteriaFinder) reportsStatus(ctx context.Context, resource kube.Resource) (bool, error) {
	kind := meta.KindCRD.GroupKind()
	crds := kube.Resource{Group: kind.Group, Version: "v1", Kind: kind.Kind, Plural: "customresourcedefinitions"}
	// The CRD comes first, since the published schema lags behind it.
	crd, err := f.reader.Get(ctx, kube.Ref{Resource: crds, Name: resource.Plural + "." + resource.Group})
	switch {
	case apierrors.IsForbidden(err):
		return f.publishesStatus(ctx, resource)
	case err != nil:
		return false, fmt.Errorf("read its CustomResourceDefinition: %w", err)
	case crd == nil:
		return false, nil
	}
	for _, version := range jsontree.Maps(crd.Object, "spec", "versions") {
		hasStatus := jsontree.Get(version, "subresources", "status") != nil
		if jsontree.Text(version, "name") == resource.Version && hasStatus {
			fields := jsontree.Map(version, "schema", "openAPIV3Schema", "properties", "status", "properties")
			return fields["conditions"] != nil || fields["observedGeneration"] != nil, nil
		}
	}
	return false, nil
}

// publishesStatus is reportsStatus for a user who may not read CRDs.
func (f *criteriaFinder) publishesStatus(ctx context.Context, resource kube.Resource) (bool, error) {
	m, err := f.schemas.Model(ctx, resource.GroupVersionKind(), nil)
	if err != nil || m.BuiltIn {
		return false, err
	}
	if _, err := f.client.Subresource(ctx, resource, "status"); err != nil {
		return false, nil //nolint:nilerr // it has no status subresource
	}
	statusSchema, _ := m.Root.Field("status")
	conditions, _ := statusSchema.Field("conditions")
	generation, _ := statusSchema.Field("observedGeneration")
	return conditions.IsKnown() || generation.IsKnown(), nil
}

// bindsLate reports whether the claims of a StorageClass stay pending until a pod uses them.
func (f *criteriaFinder) bindsLate(ctx context.Context, name string) (bool, error) {
	classes := kube.Resource{Group: "storage.k8s.io", Version: "v1", Kind: "StorageClass", Plural: "storageclasses"}
	class, err := f.reader.Get(ctx, kube.Ref{Resource: classes, Name: name})
	if err != nil {
		return false, fmt.Errorf("read StorageClass %s: %w", name, err)
	}
	return class != nil && jsontree.Text(class.Object, "volumeBindingMode") == "WaitForFirstConsumer", nil
}

// bindsLateByEvents is bindsLate for a user who may not read StorageClasses. The volume controller
// says what a pending claim waits for in an Event, which it repeats every 15 seconds.
func (f *criteriaFinder) bindsLateByEvents(ctx context.Context, claim *Target) bool {
	ctx, cancel := context.WithTimeout(ctx, min(f.opts.Timeout, 20*time.Second))
	defer cancel()
	seen, synced := false, false
	for event, err := range f.client.Watch(ctx, eventResource(), eventsOf(claim)) {
		switch {
		case err != nil:
			return false
		case event.Type == kube.Synced:
			synced = true
		case jsontree.Text(event.Object.Object, "reason") == "WaitForFirstConsumer":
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

// currentVersions returns the resourceVersion of each source that exists and that the user may read. A user who
// may not read a source has not just applied it either.
func (f *criteriaFinder) currentVersions(ctx context.Context, addon *Target) (readiness.SourceVersions, error) {
	versions := readiness.SourceVersions{}
	for _, source := range addon.lookups.sources {
		plural := strings.ToLower(source.Kind) + "s"
		resource := kube.Resource{Version: "v1", Kind: source.Kind, Plural: plural, Namespaced: true}
		live, err := f.reader.Get(ctx, kube.Ref{Resource: resource, Namespace: addon.id.Namespace, Name: source.Name})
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
