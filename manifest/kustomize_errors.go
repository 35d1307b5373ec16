package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/pando-k8s/pando/internal/redact"
)

// content is a document as plain data, whether or not it is an object.
type content struct {
	document *document
	value    any
}

func contents(name string, data []byte) (all []content, errs []error) {
	text, err := plainText(name, data)
	if err != nil {
		return nil, []error{err}
	}
	var aliasBytes atomic.Int64
	for d := range documents(name, text) {
		value, moreErrs := d.read(&aliasBytes, interner{})
		all, errs = append(all, content{d, value}), append(errs, moreErrs...)
	}
	return all, errs
}

var anchor = regexp.MustCompile(`(^|[\s\[{,:])&[\w-]`)

// checkLimits keeps oversized objects and runaway aliases from kustomize, which would expand them without bound.
func checkLimits(path string, data []byte) error {
	if len(data) > maxObjectBytes && hasManifestExtension(path) {
		for d := range documents(path, data) {
			if err := d.checkSize(); err != nil {
				return err
			}
		}
	}
	if !bytes.ContainsRune(data, '&') || !anchor.Match(data) {
		return nil
	}
	// kustomize accepts line ends that contents rejects, and they must not hide an alias.
	_, errs := contents(path, bytes.ReplaceAll(data, []byte("\r\r\n"), []byte("\n")))
	for _, err := range errs {
		if errors.Is(err, errAliases) || errors.Is(err, errTooDeep) {
			return err
		}
	}
	return nil
}

// kustomize shows a generator's settings in backquotes, and objects as JSON or as Go maps.
var dumpedValue = regexp.MustCompile("(?s:`\n.*`)|" + `\{.*\}|map\[.*\]`)

// explain replaces kustomize's error, which has no line numbers and may quote a Secret, with the errors that this
// package finds in the files that it names. If there are none, it returns the error with values hidden.
func (k *kustomizeBuild) explain(failure error) error {
	message := failure.Error()
	var (
		found    []error
		redactor redact.Redactor
	)
	for _, path := range slices.Sorted(maps.Keys(k.files)) {
		name := filepath.Base(path)
		all, errs := contents(k.displayPath(path), k.files[path])
		isManifest := hasManifestExtension(name) || isKustomizationFile(name)
		mayBeCause := strings.Contains(message, name) || strings.HasPrefix(message, "yaml: ")
		if isKustomizationFile(name) || isManifest && mayBeCause {
			found = append(found, errs...)
		}
		isObjects := isManifest && len(errs) == 0
		for _, c := range all {
			addSecretsIn(&redactor, c.value)
			isObjects = isObjects && (isKustomizationFile(name) || isObjectOrPatch(c.value))
		}
		if !isObjects { // a generator's input, whatever its name
			addLines(&redactor, string(k.files[path]))
		}
	}
	if len(found) > 0 {
		return joinErrors(found)
	}
	// Values go first, while the text around them is still as they were written.
	message = dumpedValue.ReplaceAllLiteralString(redactor.Text(message), redact.Placeholder)
	return errorAt(Position{File: redact.URLCredentials(k.dir)}, "%s", redact.URLCredentials(message))
}

func isObjectOrPatch(value any) bool {
	fields, _ := value.(map[string]any)
	_, isJSONPatch := value.([]any)
	return value == nil || isJSONPatch || fields["kind"] != nil || fields["apiVersion"] != nil
}

// addSecretsIn hides the content of Secrets, the literals of generators and the values of patches in a document.
func addSecretsIn(redactor *redact.Redactor, value any) {
	for _, item := range asList(value) {
		fields, _ := item.(map[string]any)
		if fields["kind"] == secretKind {
			redactor.AddSecret(fields)
			continue
		}
		for key, field := range fields {
			switch key {
			case "data", "stringData", "value":
				if fields["kind"] != configMapKind {
					redactor.AddSecret(map[string]any{key: field})
				}
			case "literals":
				for _, literal := range asList(field) {
					redactor.AddAssignment(fmt.Sprint(literal))
					redactor.AddSecret(literal)
				}
			case "patch", "patches", "patchesStrategicMerge", "generators", "transformers", "validators", "resources":
				addInlineDocuments(redactor, field)
			default:
				addSecretsIn(redactor, field)
			}
		}
	}
}

// addInlineDocuments is addSecretsIn for a field that takes a file's name or, in its place, the file's text.
func addInlineDocuments(redactor *redact.Redactor, field any) {
	for _, item := range asList(field) {
		text, isText := item.(string)
		if !isText {
			addSecretsIn(redactor, item)
		}
		if !isInlineDocument(text) {
			continue
		}
		redactor.Add(text)
		all, errs := contents("", []byte(text))
		for _, c := range all {
			addSecretsIn(redactor, c.value)
		}
		if len(errs) > 0 {
			addLines(redactor, text)
		}
	}
}

func addLines(redactor *redact.Redactor, text string) {
	for line := range strings.Lines(text) {
		redactor.AddAssignment(strings.TrimSpace(line))
	}
}

func asList(value any) []any {
	if list, ok := value.([]any); ok {
		return list
	}
	return []any{value}
}
