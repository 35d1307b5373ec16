package release

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/addon/chart"
	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

// Preview is (*apply.Applier).Plan or (*apply.Applier).Estimate.
type Preview func(*apply.Applier, context.Context, []manifest.Object) (*apply.Result, error)

// MissingNamespaceError says that the release's namespace does not exist, and that the chart does not make it.
type MissingNamespaceError struct{ Namespace string }

func (e *MissingNamespaceError) Error() string {
	return fmt.Sprintf("the release's namespace %q does not exist", e.Namespace)
}

// installation is one install, upgrade or rollback.
type installation struct {
	*Release
	content *Content
	// crds are the first of members.
	crds, members []manifest.Object
	warnings      []manifest.Warning
	// namespace is the release's, if it has to be created first.
	namespace *manifest.Object
	// leaving names the charts that the run removes from a set with several.
	leaving []string
	// pre and post are the events around the writes. The delete events are for leaving.
	pre, post []chart.Event
}

// Plan says what Apply would do. As with an Applier, a nil Result means that the input was refused.
func (r *Release) Plan(ctx context.Context, content *Content, preview Preview) (*Result, error) {
	in, err := r.newInstallation(ctx, content)
	if err != nil {
		return nil, err
	}
	return in.plan(ctx, preview)
}

// Apply makes the release consist of content. If it does already, no hook runs and nothing is written.
func (r *Release) Apply(ctx context.Context, content *Content) (*Result, error) {
	in, err := r.newInstallation(ctx, content)
	if err != nil {
		return nil, err
	}
	runsHooks := false
	// A hook, such as a migration, must not run for objects that are then refused, or that do not change.
	if in.hasHooks() || in.namespace != nil {
		plan, err := in.plan(ctx, (*apply.Applier).Plan)
		if err != nil {
			return nil, err
		}
		runsHooks = in.hasHooks() && plan.Changed()
	}
	if err := in.createNamespace(ctx); err != nil {
		return nil, err
	}
	return in.apply(ctx, runsHooks)
}

func (r *Release) newInstallation(ctx context.Context, content *Content) (*installation, error) {
	pre, post := chart.PreUpgrade, chart.PostUpgrade
	if content.IsRollback {
		pre, post = chart.PreRollback, chart.PostRollback
	} else if r.record.Revision == 0 && content.helm == nil {
		pre, post = chart.PreInstall, chart.PostInstall
	}
	in := &installation{
		Release: r, content: content, leaving: r.record.leaving(content),
		pre: []chart.Event{chart.PreDelete, pre}, post: []chart.Event{chart.PostDelete, post},
	}
	if err := in.checkRollback(); err != nil {
		return nil, err
	}
	crds, warnings, err := r.ownCRDs(ctx, content.CRDs)
	if err != nil {
		return nil, err
	}
	in.crds, in.members = crds, slices.Concat(crds, content.Objects)
	in.warnings = slices.Concat(content.Warnings, warnings)
	for _, helm := range r.takenOver {
		in.warnings = append(in.warnings, helm.leftBehind(content.Objects, helm.secrets[0].GetNamespace())...)
	}
	if content.IsRollback {
		if in.members, err = r.withoutMovedCRDs(ctx, in.members); err != nil {
			return nil, err
		}
	}
	if len(in.members) == 0 { // A chart may have only hooks. That is a danger only if the set has members.
		parent, err := getIfExists(ctx, r.client, secretRef(r.options.Apply.Namespace, r.options.Apply.ApplySet))
		r.options.Apply.AllowEmpty = r.options.Apply.AllowEmpty || (err == nil && parent == nil && r.isChart())
	}
	if r.record.Format == 0 {
		err = in.findNamespace(ctx)
	}
	return in, err
}

var namespaces = kube.Resource{Version: "v1", Kind: "Namespace", Plural: "namespaces"}

// findNamespace sets in.namespace if it is missing. A user who may not read it is taken to have one.
func (in *installation) findNamespace(ctx context.Context) error {
	name := in.options.Apply.Namespace
	if _, err := in.client.Get(ctx, kube.Ref{Resource: namespaces, Name: name}); !apierrors.IsNotFound(err) {
		return nil
	}
	declared := slices.IndexFunc(in.members, func(o manifest.Object) bool {
		return o.GetKind() == "Namespace" && o.GetName() == name
	})
	switch {
	case declared >= 0:
		in.namespace = &in.members[declared]
	case in.options.CreateNamespace:
		in.namespace = &manifest.Object{Unstructured: &unstructured.Unstructured{}}
		in.namespace.SetGroupVersionKind(namespaces.GroupVersionKind())
		in.namespace.SetName(name)
	default:
		return &MissingNamespaceError{name}
	}
	return nil
}

// createNamespace goes ahead of the record and the hooks. The namespace joins the set only if the chart has it.
func (in *installation) createNamespace(ctx context.Context) error {
	if in.namespace == nil {
		return nil
	}
	_, err := apply.New(in.client, outsideSet(in.options.Apply)).Apply(ctx, []manifest.Object{*in.namespace})
	return err
}

func (in *installation) newResult(objects *apply.Result) *Result {
	if in.content.IsRollback {
		countCRDsAsUnchanged(objects.Changes)
	}
	objects.Warnings = slices.Concat(in.warnings, objects.Warnings)
	return &Result{
		Result: objects, RetiresHelm: len(in.helmReleases()) > 0,
		Pending: in.record.Digest != in.content.Digest || in.record.Unfinished != nil,
	}
}

func (in *installation) plan(ctx context.Context, preview Preview) (*Result, error) {
	members := in.members
	if in.namespace != nil && in.namespace.Position.File == "" {
		members = slices.Concat([]manifest.Object{*in.namespace}, members)
	}
	objects, err := preview(apply.New(in.client, in.options.Apply), ctx, members)
	if objects == nil {
		return nil, err
	}
	result := in.newResult(objects)
	if err != nil {
		result.Pending, result.RetiresHelm = false, false // The run would not get that far.
	} else if result.Changed() {
		hooks := in.hooks()
		result.Hooks = hooks.remaining(in.events()...)
		if err := hooks.check(ctx, in.events()...); err != nil {
			return nil, err
		}
	}
	return result, err
}

func (in *installation) apply(ctx context.Context, runsHooks bool) (*Result, error) {
	hooks, pending := in.hooks(), in.newResult(&apply.Result{}).Pending
	var early *apply.Result
	if runsHooks || (pending && len(in.takenOver) > 0) { // No object of Helm's joins the set before the record says so.
		if err := hooks.begin(ctx); err != nil {
			return nil, err
		}
	}
	if runsHooks {
		var err error
		if early, err = in.runPreHooks(ctx, &hooks); err != nil {
			return nil, err
		}
	}
	objects, err := apply.New(in.client, in.options.Apply).Apply(ctx, in.members)
	if objects == nil {
		return nil, err
	}
	if early != nil {
		copy(objects.Changes, early.Changes)
	}
	result := in.newResult(objects)
	result.Pending = pending
	isFinished := false
	wait := func() error { return in.waitIfAsked(ctx, objects) }
	finish := func() error {
		err := in.finish(ctx, result)
		isFinished = err == nil
		return err
	}
	steps := []func() error{finish, wait}
	if runsHooks && len(hooks.list(in.post...)) > 0 {
		steps = []func() error{wait, func() error { return hooks.run(ctx, in.post...) }, finish}
	}
	for i := 0; i < len(steps) && err == nil; i++ {
		err = steps[i]()
	}
	if result.Hooks = hooks.ran; !isFinished {
		result.Pending, result.RetiresHelm = false, false
	}
	return result, err
}

// runPreHooks installs the CRDs first, as Helm does, and returns what became of them.
func (in *installation) runPreHooks(ctx context.Context, hooks *hookRunner) (crds *apply.Result, err error) {
	if len(in.crds) > 0 && len(hooks.remaining(in.pre...)) > 0 {
		options := in.options.Apply
		options.Prune, options.PruneData, options.MaxPrune = false, false, nil
		applier := apply.New(in.client, options)
		if crds, err = applier.Apply(ctx, in.crds); err == nil {
			err = applier.Wait(ctx, crds)
		}
		if err != nil {
			return nil, err
		}
	}
	return crds, hooks.run(ctx, in.pre...)
}

func (in *installation) waitIfAsked(ctx context.Context, objects *apply.Result) error {
	if in.options.Await != nil {
		return in.options.Await(ctx, objects)
	}
	if !in.options.Wait {
		return nil
	}
	return apply.New(in.client, in.options.Apply).Wait(ctx, objects)
}

// finish writes the record before it retires Helm's, which until then is the only copy of Helm's values.
func (in *installation) finish(ctx context.Context, result *Result) error {
	finished := in.finishedRecord()
	if result.Changed() || in.record.Unfinished != nil ||
		!reflect.DeepEqual(finished.HelmValues, in.record.HelmValues) {
		if err := in.records.write(ctx, finished); err != nil {
			return err
		}
		in.record = finished
	}
	for _, helm := range in.helmReleases() {
		if err := helm.retire(ctx, in.client); err != nil {
			return err
		}
	}
	return nil
}
