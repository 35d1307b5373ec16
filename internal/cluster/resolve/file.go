package resolve

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster/host"
	"github.com/pando-k8s/pando/internal/cluster/validate"
	"github.com/pando-k8s/pando/manifest"
)

// Text is the content of a file.
type Text struct {
	Name string
	Data []byte
}

// Input is a Cluster as the command is given it.
type Input struct {
	File Text
	// Hosts, if it has a name, adds hosts to those of File.
	Hosts   Text
	Secrets Secrets
}

// Resolve decodes a Cluster, and resolves it with check, which is Cluster or Lint.
// It reports all errors at once, each with its line.
func (in Input) Resolve(
	check func(*v1alpha1.Cluster, Secrets) (*host.ResolvedSpec, error),
) (*host.ResolvedSpec, error) {
	name, data := in.File.Name, in.File.Data
	var declared v1alpha1.Cluster
	decodeErr := manifest.Decode(name, data, &declared)
	var whole json.RawMessage
	if decodeErr != nil && (manifest.Decode(name, data, &whole) != nil || !decodeWhatFits(whole, &declared)) {
		return nil, decodeErr
	}
	if decodeErr == nil && reflect.ValueOf(declared).IsZero() {
		return nil, fmt.Errorf("%s is empty; it must hold a Cluster", name)
	}
	hosts, err := readHostList(in.Hosts)
	if err != nil {
		return nil, errors.Join(decodeErr, err)
	}
	own := slices.Clone(declared.Spec.Hosts)
	declared.Spec.Hosts = hosts.mergeInto(own)
	locate := func(e validate.Error) manifest.Position {
		if at, listed := hosts.locate(e.Path, own, declared.Spec.Hosts); listed {
			return at
		}
		return manifest.Locate(name, data, e.Path...)
	}
	resolved, err := check(&declared, in.Secrets)
	invalid, _ := errors.AsType[validate.Errors](err)
	line := func(e validate.Error) int { return locate(e).Line }
	slices.SortStableFunc(invalid, func(a, b validate.Error) int { return line(a) - line(b) })
	errs := []error{decodeErr}
	for _, e := range invalid {
		// A value that is misspelled or did not fit has been left out, and would be reported again as missing.
		if at := locate(e); !hasErrorAt(decodeErr, at) || isString(whole, e.Path) {
			errs = append(errs, &manifest.Error{Position: at, Err: validate.Errors{e}})
		}
	}
	return resolved, errors.Join(errs...)
}

// decodeWhatFits skips unknown fields and values of the wrong type. It reports whether the file holds a Cluster at all.
func decodeWhatFits(whole json.RawMessage, into *v1alpha1.Cluster) bool {
	var parts struct {
		Spec map[string]json.RawMessage `json:"spec"`
	}
	if utiljson.Unmarshal(whole, &parts) != nil {
		return false
	}
	// The errors are those that Decode has reported.
	// One such as a bad duration ends a call, so each field is decoded on its own.
	_ = utiljson.Unmarshal(whole, into)
	for name, value := range parts.Spec {
		field, _ := json.Marshal(map[string]json.RawMessage{name: value})
		_ = utiljson.Unmarshal(field, &into.Spec)
	}
	return into.Kind == "Cluster"
}

func hasErrorAt(err error, at manifest.Position) bool {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return slices.ContainsFunc(joined.Unwrap(), func(err error) bool { return hasErrorAt(err, at) })
	}
	located, ok := errors.AsType[*manifest.Error](err)
	return ok && located.Position == at
}

// isString reports whether a JSON document has a string at path.
func isString(value json.RawMessage, path validate.Path) bool {
	for _, key := range path {
		var fields map[string]json.RawMessage
		var items []json.RawMessage
		if i, err := strconv.Atoi(key); err == nil && json.Unmarshal(value, &items) == nil && i < len(items) {
			value = items[i]
		} else if json.Unmarshal(value, &fields) == nil {
			value = fields[key]
		} else {
			return false
		}
	}
	return bytes.HasPrefix(value, []byte(`"`))
}
