// Package load turns manifests into the items of a run, and validates them before the first write.
package load

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/normalize"
	"github.com/pando-k8s/pando/apply/internal/plan"
	"github.com/pando-k8s/pando/internal/text/shorten"
	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

// loader turns manifests into items, and collects every error in them.
type loader struct {
	*plan.Env
	input *plan.Input
	kinds *kindResolver
	// deleting is set when only the objects' names matter, and a kind that is gone is not an error.
	deleting bool
	errs     []error
}

// ForApply returns the items to apply. Beside an error, the input has the objects that were valid.
func ForApply(ctx context.Context, e *plan.Env, objects []manifest.Object) (*plan.Input, error) {
	return (&loader{Env: e}).load(ctx, objects)
}

// ForDelete returns the items to delete.
func ForDelete(ctx context.Context, e *plan.Env, objects []manifest.Object) (*plan.Input, error) {
	return (&loader{Env: e, deleting: true}).load(ctx, objects)
}

func (l *loader) load(ctx context.Context, objects []manifest.Object) (*plan.Input, error) {
	l.input, l.kinds = plan.NewInput(), newKindResolver(l.Client, objects)
	if err := l.addAll(ctx, objects); err != nil {
		return plan.NewInput(), err
	}
	l.input.Link()
	return l.input, shorten.JoinErrors(l.errs...)
}

func (l *loader) addAll(ctx context.Context, objects []manifest.Object) error {
	for _, source := range objects {
		if err := l.add(ctx, source); err != nil {
			return err
		}
	}
	return nil
}

// add returns an error only when discovery or the schema cannot be read.
func (l *loader) add(ctx context.Context, source manifest.Object) error {
	gvk := source.GroupVersionKind()
	kind := l.kinds.resolve(ctx, gvk)
	var unknown *kube.UnknownError
	var unavailable *kube.UnavailableError
	isUnknown, isUnavailable := errors.As(kind.err, &unknown), errors.As(kind.err, &unavailable)
	if kind.err != nil && !isUnknown && !isUnavailable {
		return kind.err
	}
	if kind.err == nil && kind.resource.Kind != gvk.Kind {
		members, err := source.Items()
		l.errs = append(l.errs, err)
		return l.addAll(ctx, members)
	}

	if why := whyLeftOut(source.Unstructured); why != "" && !l.deleting {
		l.omit(source, kind.resource, why)
		return nil
	}
	it := &plan.Item{Source: source, Resource: kind.resource, CRD: kind.crd}
	it.ResolveLate = kind.err != nil && kind.aggregated && !l.deleting
	if isUnknown && !it.ResolveLate && !l.deleting {
		l.addError(source.At("kind"), l.unknownKind(source.Unstructured, kind.err))
		return nil
	}
	if !l.prepare(ctx, it) {
		return nil
	}
	if err := l.dropNulls(ctx, it); err != nil {
		return err
	}
	switch {
	case it.ResolveLate:
	case isUnavailable:
		it.Fail(kind.err)
	case l.deleting && isUnknown:
		it.Change.Action, it.Change.Note = plan.Absent, "the server has no such kind"
	}
	l.register(it)
	return nil
}

// prepare gives the item its desired object and its key, and reports whether the object is valid.
func (l *loader) prepare(ctx context.Context, it *plan.Item) bool {
	source := it.Source
	it.Desired = meta.EditableCopy(source.Unstructured)
	if err := it.SetNamespace(&l.Opts); err != nil {
		l.addError(source.At("metadata"), fmt.Errorf("%s: %w", meta.IDOf(source.Unstructured), err))
		return false
	}
	it.Key = meta.KeyOf(it.Desired)
	it.Change = plan.Change{Object: meta.IDOf(it.Desired), Source: source.Position}
	if l.deleting {
		return true
	}
	statusIsSeparate := func() bool { return l.kinds.hasSubresource(ctx, it, "status") }
	valid := true
	for _, problem := range normalize.Object(it.Desired, statusIsSeparate) {
		at := source.At(problem.Path...)
		if problem.Subresource {
			problem.Message += l.Opts.Advice(plan.ReasonSubresource, it.Change.Object)
		}
		if problem.Fatal {
			l.addError(at, fmt.Errorf("%s: %s", it.Change.Object, problem.Message))
			valid = false
		} else {
			l.Report.Warn(at, "%s: %s", it.Change.Object, problem.Message)
		}
	}
	return valid
}

func (l *loader) omit(source manifest.Object, resource kube.Resource, why string) {
	id := meta.IDOf(source.Unstructured)
	if resource.Namespaced && id.Namespace == "" {
		id.Namespace = l.Opts.Namespace
	}
	l.Report.Warn(source.At("metadata", "annotations"), "%s: %s", id, why)
	skipped := plan.Change{Object: id, Source: source.Position, Action: plan.Skip, Note: "it is a hook"}
	l.input.Omit(skipped)
}

// dropNulls drops the nulls of a custom object that its schema does not allow.
// Only an object with one needs the schema.
func (l *loader) dropNulls(ctx context.Context, it *plan.Item) error {
	if l.deleting || !it.Key.Kind.IsCustom() || it.Resource.Kind == "" || !jsontree.HasNull(it.Desired.Object) {
		return nil
	}
	kind, err := it.Model(ctx, l.Schemas)
	if err == nil {
		normalize.DropCustomNulls(it.Desired, kind)
	}
	return err
}

func (l *loader) register(it *plan.Item) {
	switch first := l.input.Find(it.Key); {
	case first == nil:
		l.input.Add(it)
	case !l.deleting && !reflect.DeepEqual(first.Desired.Object, it.Desired.Object):
		l.addError(it.Source.Position, fmt.Errorf("%s is also declared at %s, with other content; keep one",
			it.Change.Object, first.Source.Position))
	}
}

func (l *loader) addError(at manifest.Position, err error) {
	l.errs = append(l.errs, &manifest.Error{Position: at, Err: err})
}

// unknownKind rewords the error about a kind that is only the body of a subresource.
func (l *loader) unknownKind(obj *meta.Object, err error) error {
	if kind := meta.KindOf(obj); kind != "Scale.autoscaling" && kind != "Eviction.policy" {
		return err
	}
	return fmt.Errorf("%s is the body of a subresource, not an object%s",
		obj.GetKind(), l.Opts.Advice(plan.ReasonSubresource, meta.IDOf(obj)))
}
