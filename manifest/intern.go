package manifest

// interner lets objects share the keys and short values that they repeat.
// It holds each string as an interface value, so that those are shared too.
type interner map[string]any

const (
	maxInternedLength  = 64
	maxInternedStrings = 1 << 14
)

// value returns an equal value.
func (in interner) value(value any) any {
	text, isString := value.(string)
	if !isString || len(text) > maxInternedLength {
		return value
	}
	if shared, known := in[text]; known {
		return shared
	}
	if len(in) < maxInternedStrings {
		in[text] = value
	}
	return value
}

// key returns an equal string.
func (in interner) key(text string) string {
	if shared, known := in[text].(string); known {
		return shared
	}
	in.value(text)
	return text
}
