package module

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/pando-k8s/pando/internal/download"
)

const maxDownloadBytes = 256 << 20

// input holds the parameters that supply manifests.
type input struct {
	Definition json.RawMessage `param:"resource_definition,definition,inline"`
	Src        path            `param:"src"`
	// RemoteSrc is for the action plugin, which sends a src from the controller as a file.
	RemoteSrc bool `param:"remote_src"`
}

// definitions returns the task's manifests. What they leave out comes from defaults, and from generateName.
func (in input) definitions(ctx context.Context, t *task, defaults target, generateName string) ([]object, error) {
	if err := exclusive("resource_definition|src", in.Definition != nil, in.Src != ""); err != nil {
		return nil, err
	}
	documents, err := in.documents(ctx, t)
	var definitions []object
	if err == nil {
		definitions, err = flatten(documents, defaults)
	}
	if err != nil {
		return nil, fmt.Errorf("Failed to load resource definition: %w", err)
	}
	for i, definition := range definitions {
		if definition["metadata"] == nil {
			definition["metadata"] = object{}
		}
		metadata, ok := definition["metadata"].(object)
		if !ok {
			return nil, fmt.Errorf("Failed to load resource definition: the metadata of definition %d is no dict", i+1)
		}
		setDefaults(metadata,
			map[string]string{"name": defaults.Name, "namespace": defaults.Namespace, "generateName": generateName})
		for _, key := range []string{"name", "namespace"} {
			if _, isText := metadata[key].(string); !isText && metadata[key] != nil {
				return nil, fmt.Errorf("Failed to load resource definition: the %s of definition %d must be a string; "+
					"put it in quotes", key, i+1)
			}
		}
		if name := wrap(definition).GetName(); defaults.Name != "" && name != defaults.Name {
			t.warn("name has no effect on a definition that has its own")
		}
	}
	return definitions, nil
}

func (in input) documents(ctx context.Context, t *task) (documents []any, err error) {
	files := t.Files
	if len(files) == 0 && in.Src != "" {
		src, err := readSrc(ctx, string(in.Src))
		if err != nil {
			return nil, err
		}
		files = []file{src}
	}
	if len(files) == 0 {
		return inlineDocuments(in.Definition)
	}
	for _, f := range files {
		parsed, err := parseYAML([]byte(f.Text), t.Omit)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.Name, err)
		}
		documents = append(documents, parsed...)
	}
	return documents, nil
}

func readSrc(ctx context.Context, src string) (file, error) {
	if content.MatchString(src) {
		return file{}, errors.New("src must be a path or a URL, not a file's content; pass that as definition")
	}
	if !strings.Contains(src, "://") {
		data, err := os.ReadFile(src)
		return file{Name: src, Text: string(data)}, err
	}
	address, err := url.Parse(src)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" {
		return file{}, errors.New("src must be a path, or an HTTP or HTTPS URL")
	}
	data, err := download.Client{}.Bytes(ctx, address, maxDownloadBytes)
	return file{Name: download.Name(address), Text: string(data)}, err
}

// inlineDocuments reads a dict, YAML text, or a list of either. With none, the other parameters describe the object.
func inlineDocuments(raw json.RawMessage) (documents []any, err error) {
	switch string(raw) {
	case "", `""`, "{}", "[]":
		return []any{object{"metadata": object{}}}, nil
	}
	var value any
	if utiljson.Unmarshal(raw, &value) != nil {
		return nil, errors.New("resource_definition has a value that JSON cannot hold")
	}
	items, ok := value.([]any)
	if !ok {
		items = []any{value}
	}
	for _, item := range items {
		parsed := []any{item}
		if text, ok := item.(string); ok {
			if parsed, err = parseYAML([]byte(text), ""); err != nil {
				return nil, fmt.Errorf("resource_definition: %w", err)
			}
		}
		documents = append(documents, parsed...)
	}
	return documents, nil
}

// flatten gives each document a kind, drops the empty ones, and puts the items of a list in its place.
func flatten(documents []any, defaults target) (definitions []object, err error) {
	for i, document := range documents {
		definition, ok := document.(object)
		if _, isText := document.(string); isText {
			return nil, fmt.Errorf("definition %d is no dict, but text; a file's path belongs in src or template", i+1)
		} else if !ok && document != nil {
			return nil, fmt.Errorf("definition %d is no dict", i+1)
		}
		if len(definition) == 0 {
			continue
		}
		setDefaults(definition, map[string]string{"apiVersion": defaults.APIVersion, "kind": defaults.Kind})
		itemKind, endsInList := strings.CutSuffix(wrap(definition).GetKind(), "List")
		value, hasItems := definition["items"]
		// A custom kind, such as AllowList, may end in List too.
		if !endsInList || !hasItems && wrap(definition).GetName() != "" {
			definitions = append(definitions, definition)
			continue
		}
		items, ok := value.([]any)
		if !ok && value != nil {
			return nil, fmt.Errorf("the items of definition %d are no list", i+1)
		}
		flat, err := flatten(items, target{APIVersion: wrap(definition).GetAPIVersion(), Kind: itemKind})
		if err != nil {
			return nil, fmt.Errorf("in the items of definition %d: %w", i+1, err)
		}
		definitions = append(definitions, flat...)
	}
	return definitions, nil
}

func setDefaults(o object, defaults map[string]string) {
	for key, value := range defaults {
		if o[key] == nil && value != "" {
			o[key] = value
		}
	}
}
