package apply

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/pando-k8s/pando/internal/text/shorten"
	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

// loader turns the input into a run's items and gathers every fault on the way.
type loader struct {
	*run
	kinds *kindResolver
	// deleting is set when only the objects' names matter, and a kind that is gone is no fault.
	deleting bool
	faults   []error
}

func (r *run) load(ctx context.Context, objects []manifest.Object) error {
	return (&loader{run: r}).load(ctx, objects)
}

func (l *loader) load(ctx context.Context, objects []manifest.Object) error {
	l.kinds = newKindResolver(l.client, objects)
	if err := l.addAll(ctx, objects); err != nil {
		l.items = nil
		return err
	}
	link(l.items, l.byKey)
	return shorten.JoinErrors(l.faults...)
}

func (l *loader) addAll(ctx context.Context, objects []manifest.Object) error {
	for _, source := range objects {
		if err := l.add(ctx, source); err != nil {
			return err
		}
	}
	return nil
}

// add returns an error only when discovery itself cannot be had.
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
		l.faults = append(l.faults, err)
		return l.addAll(ctx, members)
	}

	if why := whyLeftOut(source.Unstructured); why != "" && !l.deleting {
		l.omit(source, kind.resource, why)
		return nil
	}
	it := &item{source: source, resource: kind.resource, definition: kind.definition}
	it.resolveLate = kind.err != nil && kind.aggregated && !l.deleting
	if isUnknown && !it.resolveLate && !l.deleting {
		l.fault(source.At("kind"), l.unknownKind(source.Unstructured, kind.err))
		return nil
	}
	if !l.shape(ctx, it) {
		return nil
	}
	if err := l.settleNulls(ctx, it); err != nil {
		return err
	}
	switch {
	case it.resolveLate:
	case isUnavailable:
		it.fail(kind.err)
	case l.deleting && isUnknown:
		it.change.Action, it.change.Note = Absent, "the server has no such kind"
	}
	l.register(it)
	return nil
}

// shape gives the item its desired object and its name, and reports whether it could.
func (l *loader) shape(ctx context.Context, it *item) bool {
	source := it.source
	it.desired = editableCopy(source.Unstructured)
	if err := l.place(it); err != nil {
		l.fault(source.At("metadata"), fmt.Errorf("%s: %w", idOf(source.Unstructured), err))
		return false
	}
	it.key = keyOf(it.desired)
	it.change = Change{Object: idOf(it.desired), Source: source.Position}
	if l.deleting {
		return true
	}
	statusIsSeparate := func() bool { return l.kinds.hasSubresource(ctx, it, "status") }
	sound := true
	for _, remark := range normalize(it.desired, statusIsSeparate) {
		at := source.At(remark.path...)
		if remark.subresource {
			remark.message += l.opts.advice(ReasonSubresource, it.change.Object)
		}
		if remark.fatal {
			l.fault(at, fmt.Errorf("%s: %s", it.change.Object, remark.message))
			sound = false
		} else {
			l.warn(at, "%s: %s", it.change.Object, remark.message)
		}
	}
	return sound
}

func (l *loader) omit(source manifest.Object, resource kube.Resource, why string) {
	id := idOf(source.Unstructured)
	if resource.Namespaced && id.Namespace == "" {
		id.Namespace = l.opts.Namespace
	}
	l.warn(source.At("metadata", "annotations"), "%s: %s", id, why)
	skipped := Change{Object: id, Source: source.Position, Action: Skip, Note: "it is a hook"}
	l.omitted = append(l.omitted, omission{len(l.items), skipped})
}

// settleNulls drops the nulls of a custom object that its schema does not allow.
// Only an object with one needs the schema.
func (l *loader) settleNulls(ctx context.Context, it *item) error {
	if l.deleting || !it.key.kind.isCustom() || it.resource.Kind == "" || !hasNull(it.desired.Object) {
		return nil
	}
	kind, err := l.schemas.of(ctx, it)
	if err == nil {
		it.desired.Object = mapAt(withoutNulls(it.desired.Object, schemaNulls{kind.root}))
	}
	return err
}

// place settles the object's namespace, and checks that it can be addressed.
func (r *run) place(it *item) error {
	obj := it.desired
	if obj.GetName() == "" {
		return errors.New("metadata.name is missing; an object is found again by its name, so generateName will not do")
	}
	for _, name := range []string{obj.GetName(), obj.GetNamespace()} {
		if problems := content.IsPathSegmentName(name); len(problems) > 0 {
			return fmt.Errorf("the name %q %s", name, problems[0])
		}
	}
	switch {
	case it.resource.Kind == "": // its scope is not known
	case !it.resource.Namespaced:
		obj.SetNamespace("")
	case obj.GetNamespace() == "":
		obj.SetNamespace(r.opts.Namespace)
	case r.opts.EnforceNamespace && obj.GetNamespace() != r.opts.Namespace:
		return fmt.Errorf("its namespace is %q, but %q was asked for%s",
			obj.GetNamespace(), r.opts.Namespace, r.opts.advice(ReasonOtherNamespace, idOf(obj)))
	}
	return nil
}

func (l *loader) register(it *item) {
	first, seen := l.byKey[it.key]
	switch {
	case !seen:
		l.byKey[it.key] = it
		l.items = append(l.items, it)
	case !l.deleting && !reflect.DeepEqual(first.desired.Object, it.desired.Object):
		l.fault(it.source.Position, fmt.Errorf("%s is also declared at %s, with other content; keep one",
			it.change.Object, first.source.Position))
	}
}

func (l *loader) fault(at manifest.Position, err error) {
	l.faults = append(l.faults, &manifest.Error{Position: at, Err: err})
}

// unknownKind rewords the error about a kind that is only the body of a subresource.
func (l *loader) unknownKind(obj *object, err error) error {
	if kind := kindOf(obj); kind != "Scale.autoscaling" && kind != "Eviction.policy" {
		return err
	}
	return fmt.Errorf("%s is the body of a subresource, not an object%s",
		obj.GetKind(), l.opts.advice(ReasonSubresource, idOf(obj)))
}
