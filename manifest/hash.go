package manifest

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"
)

// AppendHashAnnotation set to "false" keeps AppendHashes from renaming a ConfigMap or a Secret.
const AppendHashAnnotation = "pando.dev/append-hash"

// AppendHashes gives each ConfigMap and Secret a suffix that depends on its content, and points the
// References of objs in the same namespace at the new name, so that a changed value rolls the
// workloads that use it. Objects that name no namespace count as in defaultNamespace.
//
// objs is not changed. A list without a name, such as a ConfigMapList, is replaced by its items.
func AppendHashes(objs []Object, d Dialect, defaultNamespace string) (out []Object, warnings []Warning, err error) {
	if d != Kubectl && d != Kustomize && d != Ansible {
		return nil, nil, fmt.Errorf("unknown hash dialect %q; use %s, %s or %s", d, Kubectl, Kustomize, Ansible)
	}
	r := renamer{dialect: d, defaultNamespace: defaultNamespace, renamed: map[scopedReference]Object{}}
	out = r.flatten(objs)
	for i, o := range out {
		if isCore(o.Unstructured, configMapKind) || isCore(o.Unstructured, secretKind) {
			out[i] = r.rename(o)
		}
	}
	if len(r.errs) > 0 {
		return nil, r.warnings, joinErrors(r.errs)
	}
	for i, o := range out {
		out[i] = r.updateReferences(o)
	}
	return out, r.warnings, nil
}

type scopedReference struct {
	Reference
	namespace string
}

type renamer struct {
	dialect          Dialect
	defaultNamespace string
	// renamed holds every ConfigMap and Secret under its old name, also those that keep it.
	renamed  map[scopedReference]Object
	warnings []Warning
	errs     []error
}

func (r *renamer) scope(o Object, ref Reference) scopedReference {
	if o.GetNamespace() == "" {
		return scopedReference{ref, r.defaultNamespace}
	}
	return scopedReference{ref, o.GetNamespace()}
}

func (r *renamer) flatten(objs []Object) []Object {
	flat := make([]Object, 0, len(objs))
	for _, o := range objs {
		if !o.isNamelessList() {
			flat = append(flat, o)
			continue
		}
		items, errs := o.items()
		flat, r.errs = append(flat, r.flatten(items)...), append(r.errs, errs...)
	}
	return flat
}

func (r *renamer) rename(o Object) Object {
	old := Reference{Kind: o.GetKind(), Name: o.GetName()}
	report := func(p Position, format string, args ...any) {
		r.errs = append(r.errs, errorAt(p, "%s %s: %s", old.Kind, old.Name, fmt.Sprintf(format, args...)))
	}
	switch o.GetAnnotations()[AppendHashAnnotation] {
	case "false":
	case "", "true":
		r.warnOfIgnoredFields(o)
		o.Unstructured = o.DeepCopy()
		if r.dialect.hashesPrefix(o.Unstructured) {
			o.SetGenerateName(o.GetGenerateName() + "-" + r.dialect.suffix(o.Unstructured))
			return o // Nothing can refer to a name that the server has yet to choose.
		}
		o.SetName(old.Name + "-" + r.dialect.suffix(o.Unstructured))
		if limit := validation.DNS1123SubdomainMaxLength; len(o.GetName()) > limit {
			report(o.At("metadata", "name"), "with a hash the name passes %d characters; shorten it", limit)
		}
	default:
		report(o.At("metadata", "annotations", AppendHashAnnotation), `%s must be "true" or "false"`,
			AppendHashAnnotation)
	}
	// Their different suffixes would hide that these are two versions of one object.
	if other, ok := r.renamed[r.scope(o, old)]; ok && other.GetName() != o.GetName() {
		report(o.Position, "a different copy is at %s; keep one", other.Position)
	}
	r.renamed[r.scope(o, old)] = o
	return o
}

func (r *renamer) warnOfIgnoredFields(o Object) {
	for _, field := range []string{"binaryData", "stringData"} {
		if r.dialect == Ansible && len(entriesOf(o.Unstructured, field)) > 0 {
			r.warnings = append(r.warnings, Warning{Position: o.At(field), Message: fmt.Sprintf(
				"%s %s: the ansible hash ignores %s, so a change there rolls no workload; use the kubectl hash",
				o.GetKind(), o.GetName(), field)})
		}
	}
}

// updateReferences returns o with its references renamed. It copies only an object that has one to rename.
func (r *renamer) updateReferences(o Object) Object {
	affected := false
	visitReferences(o.Unstructured, func(ref Reference, _ func(string)) {
		_, known := r.renamed[r.scope(o, ref)]
		affected = affected || known
	})
	if !affected {
		return o
	}
	o.Unstructured = o.DeepCopy()
	visitReferences(o.Unstructured, func(ref Reference, rename func(string)) {
		if target, ok := r.renamed[r.scope(o, ref)]; ok {
			rename(target.GetName())
		}
	})
	return o
}
