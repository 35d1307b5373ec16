package manifest

import (
	"context"
	"errors"
	"io"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/pando-k8s/pando/internal/redact"
)

const stdinName = "<stdin>"

// Input says what to read. Objects come in the order of Paths, Kustomize and Sources.
type Input struct {
	// Paths are files, folders, http(s) URLs, or "-" for Stdin. Of a folder, the files that end in
	// .yaml, .yml or .json are read, in the order of their names; hidden ones are not.
	Paths []string
	// Recursive includes the folders in a folder.
	Recursive bool
	// Kustomize is the folder of a kustomization.
	Kustomize string
	// Sources are paths and kustomizations in any number and order.
	Sources []Source
	Stdin   io.Reader
	// RenderCharts is called with the path and the content of each kustomization that has helmCharts.
	// It returns their objects, which join that kustomization's resources. Without it, helmCharts is an error.
	RenderCharts func(ctx context.Context, path string, kustomization []byte) ([]Object, error)
	// Decrypt is called with the content of each file and stream, and returns the text to read in its place.
	// What SOPS has encrypted is an error unless it comes back decrypted.
	Decrypt func(ctx context.Context, content []byte) ([]byte, error)
	// KustomizeFileSystem, if set, is where kustomizations are read from in place of the disk.
	KustomizeFileSystem filesys.FileSystem
}

// Source is one input.
type Source struct {
	// Path is as in Input.Paths.
	Path string
	// Kustomize says that Path is the folder of a kustomization, to be built.
	Kustomize bool
}

func (in Input) sources() (all []Source) {
	for _, path := range in.Paths {
		all = append(all, Source{Path: path})
	}
	if in.Kustomize != "" {
		all = append(all, Source{Path: in.Kustomize, Kustomize: true})
	}
	return append(all, in.Sources...)
}

// Loaded is the objects of an input, and the signs that some may be missing. Check those before you prune.
type Loaded struct {
	Objects []Object
	// EmptySources names each path and kustomization that was read without an error and has no objects.
	EmptySources []string
	// BlankFiles are the files of a folder or a kustomization that contain not even a comment,
	// as after a command that failed to write them.
	BlankFiles []string
	// SkippedFolders are the folders in a folder that were not read, since Input.Recursive is false.
	SkippedFolders []string
}

// Read returns the objects of the input, in order, with every `v1 List` unwrapped. It does not stop at an error:
// it joins an *Error for each of the first hundred, and the valid objects are returned along with it.
func Read(ctx context.Context, in Input) ([]Object, error) {
	loaded, err := Load(ctx, in)
	return loaded.Objects, err
}

// Load is Read that also says which parts of the input gave nothing.
func Load(ctx context.Context, in Input) (Loaded, error) {
	b := batch{stdin: in.Stdin, renderCharts: in.RenderCharts, recursive: in.Recursive}
	b.decrypt, b.kustomizeFiles = in.Decrypt, in.KustomizeFileSystem
	sources := in.sources()
	ends := []int{0} // of each source's entries
	for _, source := range sources {
		if ctx.Err() == nil && b.overLimit == nil {
			b.addSource(ctx, source)
		}
		ends = append(ends, len(b.entries))
	}
	objects, err := b.parse(ctx)
	loaded := Loaded{Objects: objects, BlankFiles: b.blankFiles, SkippedFolders: b.skippedFolders}
	for i, source := range sources {
		entries := b.entries[ends[i]:ends[i+1]]
		if b.overLimit == nil && ctx.Err() == nil && !slices.ContainsFunc(entries, entry.hasContent) {
			loaded.EmptySources = append(loaded.EmptySources, source.name())
		}
	}
	return loaded, err
}

func (b *batch) addSource(ctx context.Context, source Source) {
	switch path := source.Path; {
	case path == "":
		b.fail("", errors.New("a path is empty"))
	case source.Kustomize:
		b.addKustomization(ctx, path)
	case path == "-" && b.stdin == nil:
		b.fail(stdinName, errors.New("standard input is not available, or is named twice"))
	case path == "-":
		b.addStream(ctx, stdinName, b.stdin, 0)
		b.stdin = nil
	case isURL(path):
		b.addURL(ctx, path)
	default:
		b.addPath(ctx, path)
	}
}

// name is the source as messages show it.
func (s Source) name() string {
	if s.Path == "-" {
		return stdinName
	}
	if isURL(s.Path) {
		return urlName(s.Path)
	}
	return redact.URLCredentials(s.Path)
}

// hasContent reports whether the entry gave an error, or an object other than an empty list.
func (e entry) hasContent() bool {
	return len(e.errs) > 0 || slices.ContainsFunc(e.objects, func(o Object) bool {
		items, _ := o.Object["items"].([]any)
		return !o.isNamelessList() || len(items) > 0
	})
}
