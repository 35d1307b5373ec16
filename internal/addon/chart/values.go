package chart

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/pando-k8s/pando/internal/text/decode"
	"github.com/pando-k8s/pando/internal/text/fieldpath"
	"github.com/pando-k8s/pando/internal/text/sopsfile"
	"github.com/pando-k8s/pando/manifest"
)

// Values are what the user sets of a chart's values. Their shape is up to the chart.
type Values map[string]any

// ParseValues reads a values file as Helm does. name stands for the file in errors.
func ParseValues(name string, data []byte) (Values, error) {
	text, decodeErr := decode.Text(data)
	if decodeErr != nil {
		return nil, &manifest.Error{Position: manifest.Position{File: name, Line: decodeErr.Line}, Err: decodeErr}
	}
	values, err := loader.LoadValues(bytes.NewReader(text))
	if err != nil {
		return nil, valuesError(name, text, err)
	}
	if sopsfile.IsEncrypted(values) {
		return nil, fmt.Errorf("%s: %w", name, sopsfile.ErrEncrypted)
	}
	// YAML takes such an indentation for the start of a key, so the chart would silently keep its default.
	if at := noBreakIndent.FindIndex(text); at != nil && hasNoBreakKey(values) {
		line := 1 + bytes.Count(text[:at[0]], []byte("\n"))
		return nil, &manifest.Error{Position: manifest.Position{File: name, Line: line},
			Err: errors.New("the line is indented with no-break spaces; use ordinary ones")}
	}
	return values, nil
}

// valuesError prefers what package manifest says of a syntax error, which has the exact line and a hint.
func valuesError(name string, text []byte, err error) error {
	explained := manifest.Decode(name, text, new(json.RawMessage))
	if errors.Is(explained, decode.ErrInvalidYAML) || errors.Is(explained, decode.ErrInvalidJSON) {
		return explained
	}
	return yamlError(name, err)
}

var noBreakIndent = regexp.MustCompile("(?m)^ *\u00a0")

func hasNoBreakKey(value any) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, hasNoBreakKey)
	case map[string]any:
		for key, inner := range value {
			if strings.HasPrefix(key, "\u00a0") || hasNoBreakKey(inner) {
				return true
			}
		}
	}
	return false
}

// Merge returns v with the values of other laid over it. Maps are merged, and all else is replaced.
func (v Values) Merge(other Values) Values { return loader.MergeMaps(v, other) }

// WarnIfBlank is for a values file without even a comment, which is what a command that failed leaves behind.
func WarnIfBlank(name string, data []byte) []manifest.Warning {
	if text, err := decode.Text(data); err != nil || len(bytes.TrimSpace(text)) > 0 {
		return nil
	}
	return []manifest.Warning{{Position: manifest.Position{File: name}, Message: "it is empty, so it sets no value"}}
}

// Set changes v by an assignment in the syntax of Helm's --set, such as a.b=1,c[0]=x.
func (v Values) Set(assignment string) error {
	return assignmentError(strvals.ParseInto(assignment, v), assignment, commaForm)
}

// SetString is Set, but numbers and booleans stay strings.
func (v Values) SetString(assignment string) error {
	return assignmentError(strvals.ParseIntoString(assignment, v), assignment, commaForm)
}

// SetLiteral sets one key to all that follows the first '='.
func (v Values) SetLiteral(assignment string) error {
	return assignmentError(strvals.ParseLiteralInto(assignment, v), assignment, "KEY=VALUE")
}

// SetJSON takes KEY=JSON, or a JSON object to lay over v.
func (v Values) SetJSON(assignment string) error {
	if !strings.HasPrefix(strings.TrimSpace(assignment), "{") {
		return assignmentError(strvals.ParseJSON(assignment, v), assignment, "KEY=JSON")
	}
	var object Values
	if json.Unmarshal([]byte(assignment), &object) != nil {
		return errors.New("it is not a valid JSON object")
	}
	maps.Copy(v, v.Merge(object))
	return nil
}

// SetFile takes KEY=PATH, and sets the key to what read returns for that path.
func (v Values) SetFile(assignment string, read func(path string) ([]byte, error)) error {
	var readErr error
	err := strvals.ParseIntoFile(assignment, v, func(path []rune) (any, error) {
		data, err := read(string(path))
		readErr = cmp.Or(readErr, err)
		return string(data), err
	})
	return cmp.Or(readErr, assignmentError(err, assignment, "KEY=PATH"))
}

const commaForm = `KEY=VALUE, with \, for a comma in the value`

// assignmentError replaces the parser's error, which may quote a part of the value.
func assignmentError(err error, assignment, form string) error {
	if err == nil {
		return nil
	}
	key, _, found := strings.Cut(assignment, "=")
	if !found {
		return errors.New("expected " + form)
	}
	return fmt.Errorf("cannot set %s: expected %s, and a key that does not lead into a string or a number", key, form)
}

// Without returns the part of v that other would not replace.
func (v Values) Without(other Values) Values {
	rest := Values{}
	for key, value := range v {
		replacement, isSet := other[key]
		inner, isMap := value.(map[string]any)
		innerReplacement, isReplacedByMap := replacement.(map[string]any)
		if !isSet {
			rest[key] = value
		} else if isMap && isReplacedByMap {
			if innerRest := Values(inner).Without(innerReplacement); len(innerRest) > 0 {
				rest[key] = map[string]any(innerRest)
			}
		}
	}
	return rest
}

// Paths lists what v sets, such as image.tag, in order.
func (v Values) Paths() []string { return leafPaths("", v) }

func leafPaths(parent string, fields map[string]any) (paths []string) {
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if inner, _ := fields[key].(map[string]any); len(inner) > 0 {
			paths = append(paths, leafPaths(fieldpath.Child(parent, key), inner)...)
		} else {
			paths = append(paths, fieldpath.Child(parent, key))
		}
	}
	return paths
}
