package manifest

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/pando-k8s/pando/internal/redact"
)

func isKustomizationFile(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), name)
}

// addKustomization builds dir as `kubectl kustomize` does: without plugins,
// and loading files only from under a kustomization.
func (b *batch) addKustomization(ctx context.Context, dir string) {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() && isKustomizationFile(filepath.Base(dir)) {
		dir = filepath.Dir(dir)
	}
	build := &kustomizeBuild{
		FileSystem: filesys.MakeFsOnDisk(), dir: dir, files: map[string][]byte{}, parsed: map[string][]Object{},
	}
	if b.kustomizeFiles != nil {
		build.FileSystem = b.kustomizeFiles
	}
	build.FileSystem = newDecryptingFileSystem(ctx, build.FileSystem, b.decrypt, func(path string, err error) {
		build.readErr = &Error{Position: Position{File: build.displayPath(path)}, Err: err}
	})
	if b.renderCharts != nil {
		build.FileSystem = newChartFileSystem(ctx, build.FileSystem, b.renderCharts, &build.readErr)
	}
	objects, err := unlessCancelled(ctx, func() (objects []Object, err error) {
		defer func() {
			if recover() != nil { // kustomize panics on some malformed input
				objects, err = nil, build.explain(errors.New("kustomize cannot handle this input"))
			}
		}()
		return build.run()
	})
	if err != nil {
		b.entries = append(b.entries, entry{objects: objects, errs: []error{err}})
		return
	}
	b.entries = append(b.entries, entry{objects: objects})
	for _, path := range slices.Sorted(maps.Keys(build.files)) {
		if hasManifestExtension(path) && isBlankText(build.files[path]) {
			b.blankFiles = append(b.blankFiles, build.displayPath(path))
		}
	}
}

// kustomizeBuild is one run of kustomize. It is also that run's file system, so that it sees what is read.
type kustomizeBuild struct {
	filesys.FileSystem
	dir string
	// root is the path of the first kustomization that was read, which is dir's.
	root string
	// addedOrigins says that we, and not the user, asked for the origin annotations.
	addedOrigins bool
	// files holds what was read, by absolute path; parsed, the objects in them, by the path shown.
	files  map[string][]byte
	parsed map[string][]Object
	bytes  int64
	// readErr is why helmCharts could not be rendered, or a file decrypted. kustomize would say that it is missing.
	readErr error
}

// ReadFile records what kustomize reads, and asks it to note the file that each object comes from.
func (k *kustomizeBuild) ReadFile(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && k.files[path] == nil {
		if k.bytes += info.Size(); k.bytes > maxInputBytes {
			return nil, errTooLarge
		}
	}
	data, err := k.FileSystem.ReadFile(path)
	if err != nil {
		return nil, err
	}
	k.files[path] = data
	if err := checkLimits(path, data); err != nil {
		return nil, err
	}
	if k.root == "" && isKustomizationFile(filepath.Base(path)) {
		k.root = path
	}
	if path == k.root {
		return k.enableOrigins(data), nil
	}
	return data, nil
}

// CleanedAbs keeps inline YAML out of its error. kustomize tries a patch that it cannot parse as a file's name,
// and the file system would quote it cut at each slash, where a redactor no longer finds its values.
func (k *kustomizeBuild) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	dir, file, err := k.FileSystem.CleanedAbs(path)
	if err != nil && isInlineDocument(path) {
		err = errors.New("the inline text is neither a file's name nor YAML with apiVersion, kind and metadata.name")
	}
	return dir, file, err
}

func isInlineDocument(text string) bool {
	return strings.Contains(text, ": ") || strings.ContainsAny(text, "\n{")
}

func (k *kustomizeBuild) enableOrigins(data []byte) []byte {
	var parsed types.Kustomization
	if parsed.Unmarshal(data) != nil || parsed.CheckEmpty() != nil ||
		slices.Contains(parsed.BuildMetadata, types.OriginAnnotations) {
		return data
	}
	node, err := kyaml.Parse(string(data))
	if err != nil {
		return data
	}
	list := kyaml.NewListRNode(append(parsed.BuildMetadata, types.OriginAnnotations)...)
	if node.PipeE(kyaml.SetField("buildMetadata", list)) != nil {
		return data
	}
	text, err := node.String()
	if err != nil {
		return data
	}
	k.addedOrigins = true
	return []byte(text)
}

func (k *kustomizeBuild) run() (objects []Object, err error) {
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(k, k.dir)
	if k.readErr != nil {
		return nil, k.readErr
	}
	if err != nil {
		return nil, k.explain(err)
	}
	if built.Size() > maxObjects {
		return nil, &Error{Position: Position{File: k.dir}, Err: errTooMany}
	}
	var errs []error
	for _, r := range built.Resources() {
		o, err := k.object(r)
		if err != nil {
			return nil, k.explain(err)
		}
		found, moreErrs := o.unwrap()
		objects, errs = append(objects, found...), append(errs, moreErrs...)
	}
	return objects, joinErrors(errs)
}

// object returns r with the position of the object from which kustomize made it.
func (k *kustomizeBuild) object(r *resource.Resource) (Object, error) {
	origin, err := r.GetOrigin()
	if err == nil && k.addedOrigins {
		err = r.SetOrigin(nil)
	}
	if err != nil {
		return Object{}, err
	}
	data, err := r.MarshalJSON()
	if err != nil {
		return Object{}, err
	}
	o := k.sourceOf(origin, r.GetKind(), r.GetName())
	o.Unstructured = &unstructured.Unstructured{}
	err = utiljson.Unmarshal(data, &o.Object)
	return o, err
}

// sourceOf finds the source of an object whose name may since have gained a prefix and a suffix.
func (k *kustomizeBuild) sourceOf(origin *resource.Origin, kind, name string) Object {
	if origin == nil || origin.Repo != "" || isURL(origin.Path) {
		return Object{Position: Position{File: k.displayPath(k.root)}}
	}
	path := filepath.Join(filepath.Dir(k.root), cmp.Or(origin.Path, origin.ConfiguredIn))
	file := k.displayPath(path)
	if _, done := k.parsed[file]; !done {
		k.parsed[file] = uncheckedObjects(file, k.files[path])
	}
	best, longest := Object{Position: Position{File: file}}, 0
	for _, candidate := range k.parsed[file] {
		if n := candidate.GetName(); len(n) > longest && strings.Contains(name, n) && candidate.GetKind() == kind {
			best, longest = candidate, len(n)
		}
	}
	return best
}

// uncheckedObjects ignores errors, since a patch may fix them.
func uncheckedObjects(name string, data []byte) (objects []Object) {
	all, _ := contents(name, data)
	for _, c := range all {
		if fields, ok := c.value.(map[string]any); ok {
			o := Object{Unstructured: &unstructured.Unstructured{Object: fields}, Position: c.document.locate(nil)}
			o.source = &document{start: c.document.start, text: c.document.text, isJSON: c.document.isJSON}
			objects = append(objects, o)
		}
	}
	return objects
}

// displayPath returns a path that kustomize read, relative to dir as the user wrote it.
func (k *kustomizeBuild) displayPath(path string) string {
	relative, err := filepath.Rel(filepath.Dir(k.root), path)
	if err != nil {
		return path
	}
	return filepath.Join(redact.URLCredentials(k.dir), relative)
}
