package addon

import (
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/addon/chart"
	"github.com/pando-k8s/pando/internal/addon/release"
	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

// delivery is one run of an Engine, with its content at hand.
type delivery struct {
	*Engine
	content *Content
	jobs    []string
	// release is nil if the set has never had a chart. parts has the charts of content.
	release *release.Release
	parts   map[string]release.Part
	// recorder is nil without a history.
	recorder   *recorder
	isRollback bool

	// due is content without the one-off Jobs that have run.
	due        *Content
	notified   bool
	failedJobs []string
}

// openRelease leaves d.release nil for plain manifests, which need no record.
func (d *delivery) openRelease(ctx context.Context, hasCharts bool) error {
	r, err := d.Engine.openRelease(ctx, d.await)
	if err != nil {
		return err
	}
	if r.Exists() || hasCharts {
		d.release = r
	}
	return nil
}

func (d *delivery) releaseContent(objects []manifest.Object) *release.Content {
	rendered := &chart.Rendered{Objects: objects}
	if !d.isRollback { // As in Helm, a rollback leaves the CRDs as they are.
		rendered.CRDs = d.content.CRDs
	}
	content := &release.Content{
		Rendered: rendered, Chart: d.content.Charts, Digest: d.content.ChartsDigest, Revision: d.chartRevision(),
		Parts: d.parts, HooksOf: d.content.HooksOf, IsRollback: d.isRollback,
	}
	content.Hooks = d.release.DueHooks(content)
	return content
}

// chartRevision is the highest .Release.Revision, or 0 without charts.
func (d *delivery) chartRevision() (revision int) {
	for _, part := range d.parts {
		revision = max(revision, part.Revision)
	}
	return revision
}

func (d *delivery) newResult(result *release.Result) Result {
	result.Warnings = slices.Concat(d.content.Warnings, result.Warnings)
	return Result{
		Result: *result.Result, Hooks: result.Hooks, Pending: result.Pending, RetiresHelm: result.RetiresHelm,
		Jobs: d.jobs,
	}
}

func plainResult(result *apply.Result, err error) (*release.Result, error) {
	if result == nil {
		return nil, err
	}
	return &release.Result{Result: result}, err
}

func (d *delivery) preview(ctx context.Context) (Result, error) {
	namespaces, err := d.begin(ctx)
	if err != nil {
		return Result{Jobs: d.jobs}, err
	}
	isDeclared := func(namespace manifest.Object) bool { return namespace.Position.File != "" }
	objects := slices.Concat(slices.DeleteFunc(namespaces, isDeclared), d.due.objects)
	var result *release.Result
	if d.release == nil {
		result, err = plainResult(d.applier.Plan(ctx, objects))
	} else {
		result, err = d.release.Plan(ctx, d.releaseContent(objects), (*apply.Applier).Plan)
	}
	if result == nil {
		return Result{Jobs: d.jobs}, err
	}
	return d.newResult(result), err
}

func (d *delivery) apply(ctx context.Context) (Result, error) {
	applied, err := d.write(ctx)
	if applied == nil {
		return Result{Jobs: d.jobs}, err
	}
	if !d.notified {
		d.notify(applied.Result)
	}
	result := d.newResult(applied)
	result.Jobs = d.startedJobs(applied.Result)
	if d.recorder != nil && ctx.Err() == nil {
		d.recorder.end(ctx, applied.Changed(), err)
		result.Warnings = append(result.Warnings, d.recorder.warnings()...)
	}
	return result, err
}

func (d *delivery) write(ctx context.Context) (result *release.Result, _ error) {
	namespaces, err := d.begin(ctx)
	if err == nil && len(namespaces) > 0 {
		// They go ahead of the hooks, and join the set only if the sources have them.
		_, err = apply.New(d.cluster, apply.Options{FieldManager: d.opts.FieldManager}).Apply(ctx, namespaces)
	}
	switch {
	case err != nil:
		return nil, err
	case d.release != nil:
		if result, err = d.release.Apply(ctx, d.releaseContent(d.due.objects)); result != nil {
			reportCreated(result.Result, namespaces)
		}
		return result, err
	}
	objects, err := d.applier.Apply(ctx, d.due.objects)
	if err == nil {
		err = d.await(ctx, objects)
	}
	return plainResult(objects, err)
}

// reportCreated shows the namespaces that went ahead of the set as the preview did.
func reportCreated(result *apply.Result, namespaces []manifest.Object) {
	for _, namespace := range namespaces {
		id := apply.ObjectID{APIVersion: "v1", Kind: "Namespace", Name: namespace.GetName()}
		i := slices.IndexFunc(result.Changes, func(c apply.Change) bool { return c.Object == id })
		if i < 0 {
			result.Changes = append(result.Changes, apply.Change{Object: id, Action: apply.Create})
		} else if change := &result.Changes[i]; change.Action != apply.Fail {
			change.Action, change.Fields = apply.Create, nil
		}
	}
}

// begin sets d.due, and returns the charts' namespaces that are missing.
func (d *delivery) begin(ctx context.Context) (missing []manifest.Object, err error) {
	if d.due, err = withoutExpiredJobs(ctx, d.cluster, d.content, sets.New(d.jobs...)); err != nil {
		return nil, err
	}
	namespaces := kube.Resource{Version: "v1", Kind: "Namespace", Plural: "namespaces"}
	for _, name := range d.content.Namespaces {
		// A user who may not read it is taken to have one.
		if _, err := d.cluster.Get(ctx, kube.Ref{Resource: namespaces, Name: name}); !apierrors.IsNotFound(err) {
			continue
		}
		namespace := manifest.Object{Unstructured: &unstructured.Unstructured{}}
		namespace.SetGroupVersionKind(namespaces.GroupVersionKind())
		namespace.SetName(name)
		if i := slices.IndexFunc(d.content.objects, func(o manifest.Object) bool {
			return o.GetKind() == namespaces.Kind && o.GetName() == name
		}); i >= 0 {
			namespace = d.content.objects[i]
		}
		missing = append(missing, namespace)
	}
	return missing, nil
}

// await follows writes that have all succeeded.
func (d *delivery) await(ctx context.Context, result *apply.Result) (err error) {
	d.notify(result)
	d.notified = true
	if !d.opts.Wait {
		return nil
	}
	if d.recorder != nil && result.Changed() {
		d.recorder.begin(ctx)
	}
	d.failedJobs, err = d.wait(ctx, d.due, result)
	return err
}

// startedJobs leaves out those that have failed, so that they run again once their TTL has removed them.
func (d *delivery) startedJobs(result *apply.Result) []string {
	started := sets.New(d.jobs...).Intersection(sets.New(slices.Collect(maps.Values(d.content.oneOffs))...))
	offset := chartCRDs(d.due, result)
	for i, id := range d.due.oneOffs {
		if action := result.Changes[offset+i].Action; action != apply.Fail && action != apply.Skip {
			started.Insert(id)
		}
	}
	return sets.List(started.Delete(d.failedJobs...))
}
