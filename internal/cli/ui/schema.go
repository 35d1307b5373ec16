package ui

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/text/shorten"
)

const schemaField = "openAPIV3Schema"

func isCRD(id apply.ObjectID) bool {
	return id.Kind == "CustomResourceDefinition" && strings.HasPrefix(id.APIVersion, "apiextensions.k8s.io/")
}

// schemaSummary is how the schema of one version of a CRD changes. It names the fields that can break
// existing objects, and counts the rest.
type schemaSummary struct {
	path         string
	added        int
	descriptions int
	removed      []string
	// constrained are the fields whose type, default or validation changes.
	constrained []string
}

// summarizeSchemas takes the schemas out of a CRD's changes. It reports whether there were any.
func summarizeSchemas(changes []apply.FieldChange) ([]apply.FieldChange, []*schemaSummary, bool) {
	var (
		others    []apply.FieldChange
		summaries []*schemaSummary
		found     bool
	)
	for _, change := range changes {
		version, inside, isInSchema := strings.Cut(change.Path, ".schema."+schemaField)
		if !isInSchema {
			change.Old, change.New = withoutSchemas(change.Old, &found), withoutSchemas(change.New, &found)
			others = append(others, change)
			continue
		}
		if found = true; len(summaries) == 0 || summaries[len(summaries)-1].path != version+".schema" {
			summaries = append(summaries, &schemaSummary{path: version + ".schema"})
		}
		summaries[len(summaries)-1].add(inside, change)
	}
	return others, summaries, found
}

// pathStep matches one step of a FieldChange's path: .name, ["quoted name"] or [index].
var pathStep = regexp.MustCompile(`\.([\w-]+)|\["((?:\\.|[^"\\])*)"\]|\[[^\]]*\]`)

// splitSchemaPath turns .properties.spec.properties.size.maximum into the field spec.size and the keyword maximum.
// The keyword is empty if the path ends at the field.
func splitSchemaPath(path string) (field, keyword string) {
	steps := pathStep.FindAllStringSubmatch(path, -1)
	for i := 0; i < len(steps) && keyword == ""; i++ {
		switch name, isLast := steps[i][1]+steps[i][2], i == len(steps)-1; {
		case name == "properties" && !isLast:
			i++
			field += "." + steps[i][1] + steps[i][2]
		case (name == "items" || name == "additionalProperties") && !isLast:
			field += "[*]"
		default:
			keyword = name
		}
	}
	if field == "" {
		return "(top level)", keyword
	}
	return strings.TrimPrefix(field, "."), keyword
}

func (s *schemaSummary) add(path string, change apply.FieldChange) {
	switch field, keyword := splitSchemaPath(path); {
	case keyword == "description":
		s.descriptions++
	case keyword == "" && change.Old == nil:
		s.added++
	case keyword == "" && change.New == nil:
		s.removed = append(s.removed, field)
	case len(s.constrained) == 0 || s.constrained[len(s.constrained)-1] != field:
		s.constrained = append(s.constrained, field)
	}
}

func (s *schemaSummary) lines() []string {
	var counts, details []string
	count := func(n int, noun, what string) {
		if n > 0 {
			counts = append(counts, plural(n, noun)+" "+what)
		}
	}
	constrained := slices.Compact(slices.Sorted(slices.Values(s.constrained)))
	count(s.added, "field", "added")
	count(len(s.removed), "field", "removed")
	count(len(constrained), "field", "with a changed type, default or validation")
	count(s.descriptions, "description", "changed")
	if len(s.removed) > 0 {
		details = append(details, "  removed: "+shorten.List(s.removed))
	}
	if len(constrained) > 0 {
		details = append(details, "  changed: "+shorten.List(constrained))
	}
	return append([]string{s.path + ": " + strings.Join(counts, ", ")}, details...)
}

// withoutSchemas returns a copy of a CRD's spec, or of a part of it, with a count of fields in place of each schema.
func withoutSchemas(value any, found *bool) any {
	switch value := value.(type) {
	case map[string]any:
		copied := maps.Clone(value)
		for name, child := range value {
			if name == schemaField {
				copied[name], *found = "("+plural(countFields(child), "field")+")", true
			} else {
				copied[name] = withoutSchemas(child, found)
			}
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, child := range value {
			copied[i] = withoutSchemas(child, found)
		}
		return copied
	}
	return value
}

func countFields(schema any) int {
	keywords, isSchema := schema.(map[string]any)
	if !isSchema {
		return 0
	}
	n := countFields(keywords["items"]) + countFields(keywords["additionalProperties"])
	properties, _ := keywords["properties"].(map[string]any)
	for _, property := range properties {
		n += 1 + countFields(property)
	}
	return n
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
