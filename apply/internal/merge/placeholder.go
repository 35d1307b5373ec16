package merge

import (
	"slices"

	"github.com/pando-k8s/pando/apply/internal/fieldset"
	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
)

const caBundleField = "f:caBundle"

// isPlaceholder reports whether a value of a manifest only leaves room for a controller to fill in.
// name is its name in a Set.
func isPlaceholder(name string, value any) bool {
	return value == nil || jsontree.IsEmpty(value) || (name == caBundleField && value == "Cg==") // a newline, in base64
}

// FilledPlaceholders returns the placeholders of want to which a controller has given a value in live. Without
// TakeOver, any manager that may be a controller counts. So does kubectl for a CA, which charts' Jobs patch in.
func FilledPlaceholders(live, want *meta.Object, opts Options) (filled fieldset.Set) {
	if !hasOtherWriters(live, opts.FieldManager) {
		return nil
	}
	for _, other := range readOwnership(live, want, opts.FieldManager).others {
		fills := other.role == roleController || (other.guessed && !opts.TakeOver)
		filled = filled.Union(other.fields.Where(want.Object, live.Object, func(name string, wanted, actual any) bool {
			return (fills || (other.role == roleManual && name == caBundleField)) &&
				isPlaceholder(name, wanted) && !isPlaceholder(name, actual)
		}))
	}
	return filled
}

// KeepFilled keeps the values that were filled in. Not even TakeOver removes a CA.
func (m *Merger) KeepFilled(filled fieldset.Set) {
	m.filled = filled
	m.pinned = m.pinned.Union(filled.Where(m.Live.Object, nil, func(name string, _, _ any) bool {
		return name == caBundleField
	}))
}

// hasOtherWriters reports, without decoding managedFields, whether another manager has written more than the status.
func hasOtherWriters(live *meta.Object, manager string) bool {
	return slices.ContainsFunc(meta.ManagedFields(live), func(entry map[string]any) bool {
		role := roleOf(entry, live, manager)
		return role != roleSelf && role != rolePredecessor && jsontree.Text(entry, "subresource") != "status"
	})
}
