package chart

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/yaml"

	"github.com/pando-k8s/pando/internal/text/decode"
	"github.com/pando-k8s/pando/manifest"
)

var documentSeparator = regexp.MustCompile(`(?m)^---[ \t]*`)

// templateParser parses a text only once, since most templates give the same in each run. Its results share their
// objects. It is safe for concurrent use.
type templateParser struct {
	mu     sync.Mutex
	parsed map[templateText]func() ([]manifest.Object, error)
}

type templateText struct{ name, text string }

// parse turns the text of templates into objects, in the order of their names.
func (p *templateParser) parse(templates map[string]string) ([]manifest.Object, error) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(templates)), func(name string) bool {
		return strings.HasSuffix(name, "NOTES.txt")
	})
	return parseEach(names, func(name string) ([]manifest.Object, error) {
		return p.resultOf(templateText{name, templates[name]})()
	})
}

func (p *templateParser) resultOf(t templateText) func() ([]manifest.Object, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.parsed == nil {
		p.parsed = map[templateText]func() ([]manifest.Object, error){}
	}
	if p.parsed[t] == nil {
		p.parsed[t] = sync.OnceValues(t.parse)
	}
	return p.parsed[t]
}

func (t templateText) parse() (objects []manifest.Object, _ error) {
	var errs []error
	line := 0
	// YAML also ends a line at a CR, and the parser would silently drop all that follows such a separator.
	for _, document := range documentSeparator.Split(strings.ReplaceAll(t.text, "\r---", "\n---"), -1) {
		found, err := parseDocument(t.name, document, line)
		objects, errs = append(objects, found...), append(errs, err)
		line += strings.Count(document, "\n")
	}
	return objects, errors.Join(errs...)
}

// parseEach parses on several cores, and returns the objects and the errors in the order of sources.
func parseEach[T any](sources []T, parse func(T) ([]manifest.Object, error)) ([]manifest.Object, error) {
	const maxAtOnce = 4 // A parse tree is thirty times the size of its text.
	objects, errs := make([][]manifest.Object, len(sources)), make([]error, len(sources))
	var group errgroup.Group
	group.SetLimit(min(runtime.GOMAXPROCS(0), maxAtOnce))
	for i, source := range sources {
		group.Go(func() error {
			objects[i], errs[i] = parse(source)
			return nil
		})
	}
	_ = group.Wait() // errs has them all.
	return slices.Concat(objects...), errors.Join(errs...)
}

// parseDocument reads YAML as Helm does. Charts rely on that: unlike in a manifest, a key may be repeated.
func parseDocument(name, document string, linesBefore int) ([]manifest.Object, error) {
	text := strings.TrimLeft(document, " \t\r\n")
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		line, cause := yamlCause(err)
		if _, notText := decode.Text([]byte(text)); notText != nil {
			line, cause = notText.Line, notText.Message
		}
		if line > 0 {
			line += linesBefore + strings.Count(document[:len(document)-len(text)], "\n")
			cause = fmt.Sprintf("line %d of its output: %s", line, cause)
		}
		return nil, &manifest.Error{Position: manifest.Position{File: name}, Err: errors.New(cause)}
	}
	if string(data) == "null" || string(data) == "{}" {
		return nil, nil
	}
	// A line of this JSON would mean nothing to the chart's author.
	objects, err := manifest.Parse(name, data)
	if invalid, ok := errors.AsType[*manifest.Error](err); ok {
		return nil, &manifest.Error{Position: manifest.Position{File: name}, Err: invalid.Err}
	}
	for i, object := range objects {
		objects[i] = manifest.Object{Unstructured: object.Unstructured, Position: manifest.Position{File: name}}
	}
	return objects, err
}

var yamlSyntaxError = regexp.MustCompile(`yaml: line (\d+): ([^\n]*)`)

// yamlCause keeps the parser's message only for a syntax error. Its other messages may quote a secret value.
func yamlCause(err error) (line int, cause string) {
	match := yamlSyntaxError.FindStringSubmatch(err.Error())
	if match == nil {
		return 0, "it is not a valid YAML map; a value that starts with *, & or ! needs quotes"
	}
	_, _ = fmt.Sscan(match[1], &line) // The pattern allows only digits.
	return line, match[2]
}

func yamlError(name string, err error) error {
	line, cause := yamlCause(err)
	return &manifest.Error{Position: manifest.Position{File: name, Line: line}, Err: errors.New(cause)}
}

func parseCRDs(files []File) (crds []manifest.Object, _ error) {
	found, err := parseEach(files, func(file File) ([]manifest.Object, error) {
		return manifest.Parse(file.Name, file.Data)
	})
	for _, crd := range found {
		// A dependency that is included under two aliases brings its CRDs twice.
		if !slices.ContainsFunc(crds, func(other manifest.Object) bool { return idOf(other) == idOf(crd) }) {
			crds = append(crds, crd)
		}
	}
	return crds, err
}

// APIsOf returns the entries of .Capabilities.APIVersions that the CRDs among objects add.
func APIsOf(objects []manifest.Object) (apis []string) {
	for _, crd := range objects {
		if crd.GetKind() != "CustomResourceDefinition" {
			continue
		}
		spec, _ := crd.Object["spec"].(map[string]any)
		names, _ := spec["names"].(map[string]any)
		versions, _ := spec["versions"].([]any)
		for _, version := range versions {
			if version, _ := version.(map[string]any); version["served"] == true {
				api := fmt.Sprint(spec["group"], "/", version["name"])
				apis = append(apis, api, fmt.Sprint(api, "/", names["kind"]))
			}
		}
	}
	return apis
}

func notesOf(chartName string, templates map[string]string) string {
	return strings.TrimSpace(templates[path.Join(chartName, "templates", "NOTES.txt")])
}

// objectID tells the objects of one rendering apart.
type objectID struct{ apiVersion, kind, namespace, name string }

func idOf(o manifest.Object) objectID {
	return objectID{o.GetAPIVersion(), o.GetKind(), o.GetNamespace(), cmp.Or(o.GetName(), o.GetGenerateName())}
}

// ParseManifest returns the valid objects in what Helm stores as a release's manifest.
func ParseManifest(text string) []manifest.Object {
	objects, _ := templateText{"manifest", text}.parse()
	return objects
}
