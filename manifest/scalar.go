package manifest

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// scalar gives a value the meaning that kubectl gives it. That is YAML 1.1's, in which yes is
// true and 0644 is octal, except that a timestamp stays a string.
func scalar(node *yaml.Node) (any, error) {
	switch {
	case node.Style&yaml.TaggedStyle != 0:
		return taggedScalar(node.Tag, node.Value)
	case node.Style != 0: // quoted, or a block
		return node.Value, nil
	default:
		return plainScalar(node.Value)
	}
}

var floatSyntax = regexp.MustCompile(`^[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?$`)

func plainScalar(text string) (any, error) {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nil, nil
	case "true", "True", "TRUE", "yes", "Yes", "YES", "y", "Y", "on", "On", "ON":
		return true, nil
	case "false", "False", "FALSE", "no", "No", "NO", "n", "N", "off", "Off", "OFF":
		return false, nil
	case ".nan", ".NaN", ".NAN", ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF", "-.inf", "-.Inf", "-.INF":
		return nil, errors.New("Kubernetes has no infinite or undefined numbers; quote the value to make it a string")
	}
	if !strings.Contains("+-.0123456789", text[:1]) {
		return text, nil
	}
	digits := text
	if text[0] != '.' {
		digits = strings.ReplaceAll(text, "_", "")
	}
	if n, err := strconv.ParseInt(digits, 0, 64); err == nil {
		return n, nil
	}
	if n, err := strconv.ParseUint(digits, 0, 64); err == nil {
		return float64(n), nil
	}
	if bits, ok := strings.CutPrefix(digits, "0b"); ok { // kubectl also takes a sign after the prefix
		if n, err := strconv.ParseInt(bits, 2, 64); err == nil {
			return n, nil
		}
	}
	if text[0] == '.' || floatSyntax.MatchString(digits) {
		if f, err := strconv.ParseFloat(digits, 64); err == nil {
			return number(f), nil
		}
	}
	return text, nil
}

// number returns f as it comes back from JSON, where 2.0 is written 2.
func number(f float64) any {
	if f == math.Trunc(f) {
		if n, err := strconv.ParseInt(strconv.FormatFloat(f, 'f', -1, 64), 10, 64); err == nil {
			return n
		}
	}
	return f
}

func taggedScalar(tag, text string) (any, error) {
	switch tag {
	case "!!str", "!!timestamp", "!!value":
		return text, nil
	case "!!binary":
		data, err := base64.StdEncoding.DecodeString(text)
		if err != nil || !utf8.Valid(data) {
			return nil, errors.New("a !!binary value must be base64 of UTF-8 text; drop the tag to keep the base64")
		}
		return string(data), nil
	case "!!null", "!!bool", "!!int", "!!float":
		value, err := plainScalar(text)
		if err == nil && !fitsTag(value, tag) {
			return nil, fmt.Errorf("the value does not fit its tag %s", tag)
		}
		return value, err
	}
	// The tag is not named: it may be a password that starts with "!".
	return nil, errors.New("the value has an unknown YAML tag; quote a value that starts with !")
}

func fitsTag(value any, tag string) bool {
	switch value.(type) {
	case nil:
		return tag == "!!null"
	case bool:
		return tag == "!!bool"
	case int64:
		return tag == "!!int" || tag == "!!float"
	case float64:
		return tag == "!!float"
	}
	return false
}

// typeName names the type of a value without showing it.
func typeName(value any) string {
	switch value.(type) {
	case nil:
		return "empty"
	case string:
		return "a string"
	case bool:
		return "a boolean"
	case []any:
		return "a list"
	case map[string]any:
		return "a map"
	}
	return "a number"
}

// notString completes "FIELD ..." for a value that should have been a string.
func notString(value any) string {
	switch value.(type) {
	case bool, int64, float64:
		return "must be a string, not " + typeName(value) + "; put it in quotes"
	}
	return "must be a string, not " + typeName(value)
}
