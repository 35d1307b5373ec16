package chart

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/pando-k8s/pando/internal/text/decode"
	"github.com/pando-k8s/pando/internal/text/fieldpath"
	"github.com/pando-k8s/pando/internal/text/shorten"
)

// validateValues checks values against the values.schema.json of a chart and of its dependencies. Helm's own check
// is not used because it follows a $ref to any file or URL, and quotes the values in its errors.
func validateValues(c *helmchart.Chart, values map[string]any, at []string) error {
	var errs []error
	if c.Schema != nil {
		if err := validateAgainst(c.Schema, values, at); err != nil {
			errs = append(errs, fmt.Errorf("%s/values.schema.json: %w", c.ChartFullPath(), err))
		}
	}
	for _, dependency := range c.Dependencies() {
		if inner, ok := values[dependency.Name()].(map[string]any); ok {
			errs = append(errs, validateValues(dependency, inner, append(slices.Clip(at), dependency.Name())))
		}
	}
	return errors.Join(errs...)
}

func validateAgainst(schema []byte, values map[string]any, at []string) error {
	const location = "file:///values.schema.json"
	document, err := parseSchema(schema)
	if err != nil {
		return err
	}
	dropExternalReferences(document)
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(location, document); err != nil {
		return err
	}
	compiled, err := compiler.Compile(location)
	if err != nil {
		return err
	}
	invalid, ok := errors.AsType[*jsonschema.ValidationError](compiled.Validate(values))
	if !ok {
		return nil
	}
	violations := describeViolations(invalid, at)
	slices.Sort(violations)
	return fmt.Errorf("the values do not match it: %s", shorten.Join(slices.Compact(violations), "; "))
}

func parseSchema(data []byte) (any, error) {
	text, decodeErr := decode.Text(data)
	if decodeErr != nil { // Helm accepts a description in another encoding.
		text = data
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		line := 1 + bytes.Count(text[:min(int(syntax.Offset), len(text))], []byte("\n"))
		return nil, fmt.Errorf("%w at line %d: %w", decode.ErrInvalidJSON, line, syntax)
	}
	return jsonschema.UnmarshalJSON(bytes.NewReader(text))
}

// dropExternalReferences removes each $ref to a URL, so that the values below it are not checked.
func dropExternalReferences(node any) {
	switch node := node.(type) {
	case map[string]any:
		if ref, _ := node["$ref"].(string); strings.Contains(ref, "://") || strings.HasPrefix(ref, "urn:") {
			delete(node, "$ref")
		}
		for _, child := range node {
			dropExternalReferences(child)
		}
	case []any:
		for _, child := range node {
			dropExternalReferences(child)
		}
	}
}

// describeViolations has a line for each cause, which shows no string from the values.
func describeViolations(err *jsonschema.ValidationError, at []string) (lines []string) {
	for _, cause := range err.Causes {
		lines = append(lines, describeViolations(cause, at)...)
	}
	if len(lines) > 0 {
		return lines
	}
	reason := err.ErrorKind.LocalizedString(message.NewPrinter(language.English))
	switch violated := err.ErrorKind.(type) {
	case *kind.Pattern:
		reason = "it must match the pattern " + violated.Want
	case *kind.Format:
		reason = "it must have the format " + violated.Want
	}
	if path := fieldpath.Join(slices.Concat(at, err.InstanceLocation)...); path != "" {
		reason = path + ": " + reason
	}
	return []string{reason}
}
