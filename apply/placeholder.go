package apply

import "slices"

const caBundleField = "f:caBundle"

// isPlaceholder reports whether a value of a manifest only leaves room for a controller to fill in.
// name is its name in a fieldSet.
func isPlaceholder(name string, value any) bool {
	return value == nil || isEmpty(value) || (name == caBundleField && value == "Cg==") // a newline, in base64
}

// filledPlaceholders returns the placeholders of want to which a controller has given a value in live. Short of
// --take-over, so has any manager that may be one. A CA counts also if kubectl has patched it in, as charts' Jobs do.
func filledPlaceholders(live, want *object, opts Options) (filled fieldSet) {
	if !hasOtherWriters(live, opts.FieldManager) {
		return nil
	}
	for _, other := range readOwnership(live, want, opts.FieldManager).others {
		fills := other.role == roleController || (other.guessed && !opts.TakeOver)
		filled = filled.union(other.fields.where(want.Object, live.Object, func(name string, wanted, actual any) bool {
			return (fills || (other.role == roleHand && name == caBundleField)) &&
				isPlaceholder(name, wanted) && !isPlaceholder(name, actual)
		}))
	}
	return filled
}

// spareFilled keeps the values that were filled in. Not even --take-over removes a CA.
func (m *merger) spareFilled(filled fieldSet) {
	m.filled = filled
	m.pinned = m.pinned.union(filled.where(m.live.Object, nil, func(name string, _, _ any) bool {
		return name == caBundleField
	}))
}

// hasOtherWriters reports, without decoding managedFields, whether another manager has written more than the status.
func hasOtherWriters(live *object, manager string) bool {
	return slices.ContainsFunc(managedFieldsOf(live), func(entry map[string]any) bool {
		role := roleOf(entry, live, manager)
		return role != roleSelf && role != rolePredecessor && text(entry, "subresource") != "status"
	})
}
