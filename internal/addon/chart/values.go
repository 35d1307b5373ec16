package chart

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/pando-k8s/pando/internal/text/decode"
	"github.com/pando-k8s/pando/internal/text/fieldpath"
	"github.com/pando-k8s/pando/internal/text/sopsfile"
)

// Values are what the user sets of a chart's values. Their shape is up to the chart.
type Values map[string]any

// ParseValues reads a values file as Helm does. name stands for the file in errors.
func ParseValues(name string, data []byte) (Values, error) {
	text, decodeErr := decode.Text(data)
	if decodeErr != nil {
		return nil, fmt.Errorf("%s: %w", name, decodeErr)
	}
	values, err := loader.LoadValues(bytes.NewReader(text))
	if err != nil {
		return nil, yamlError(name, err)
	}
	if sopsfile.IsEncrypted(values) {
		return nil, fmt.Errorf("%s: %w", name, sopsfile.ErrEncrypted)
	}
	return values, nil
}

// Merge returns v with the values of other laid over it. Maps are merged, and all else is replaced.
func (v Values) Merge(other Values) Values { return loader.MergeMaps(v, other) }

// Set changes v by an assignment in the syntax of Helm's --set, such as a.b=1,c[0]=x.
// With asString, numbers and booleans stay strings, as with --set-string.
func (v Values) Set(assignment string, asString bool) error {
	parse := strvals.ParseInto
	if asString {
		parse = strvals.ParseIntoString
	}
	if parse(assignment, v) == nil {
		return nil
	}
	// The parser's message may quote a part of the value.
	key, _, found := strings.Cut(assignment, "=")
	if !found {
		return errors.New("expected KEY=VALUE")
	}
	return fmt.Errorf(`cannot set %s: expected KEY=VALUE, with \, for a comma in the value, `+
		"and a key that does not lead into a string or a number", key)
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
