// Package kustomize builds a kustomization that was fetched, in a child process that sees only the fetched files.
// There kustomize can run no plugin, finds no git program for a remote base, and can download nothing.
package kustomize

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/pando-k8s/pando/internal/addon/tree"
	"github.com/pando-k8s/pando/internal/addon/worker"
	"github.com/pando-k8s/pando/manifest"
)

// RenderCharts is as in manifest.Input.
type RenderCharts = func(ctx context.Context, path string, kustomization []byte) ([]manifest.Object, error)

type request struct {
	Files *tree.Tree
	Dir   string
}

type result struct {
	Objects    []encodedObject
	BlankFiles []string
}

type encodedObject struct {
	JSON     []byte
	Position manifest.Position
}

var buildTask = worker.Task[request, result, File, []encodedObject]{Name: "kustomize", Work: buildAsChild}

//nolint:gochecknoinits // A child process must start here, before the main function of any program or test.
func init() { buildTask.ServeIfChild() }

// Build builds the kustomization in dir. renderCharts runs in this process.
func Build(ctx context.Context, files *tree.Tree, dir string, renderCharts RenderCharts) (manifest.Loaded, error) {
	built, err := buildTask.Run(ctx, request{files, dir}, func(ctx context.Context, k File) ([]encodedObject, error) {
		objects, err := renderCharts(ctx, k.Path, k.Content)
		if err != nil {
			return nil, err
		}
		return encode(objects)
	})
	if err != nil {
		return manifest.Loaded{}, err
	}
	objects, err := decode(built.Objects)
	return manifest.Loaded{Objects: objects, BlankFiles: built.BlankFiles}, err
}

func buildAsChild(ctx context.Context, in request, ask func(File) ([]encodedObject, error)) (result, error) {
	loaded, err := manifest.Load(ctx, manifest.Input{
		Kustomize: in.Dir, KustomizeFileSystem: treeFileSystem{filesys.MakeFsInMemory(), in.Files},
		RenderCharts: func(_ context.Context, path string, kustomization []byte) ([]manifest.Object, error) {
			objects, err := ask(File{path, kustomization})
			if err != nil {
				return nil, err
			}
			return decode(objects)
		},
	})
	if err != nil {
		return result{}, err
	}
	objects, err := encode(loaded.Objects)
	return result{objects, loaded.BlankFiles}, err
}

func encode(objects []manifest.Object) ([]encodedObject, error) {
	encoded := make([]encodedObject, len(objects))
	for i, object := range objects {
		data, err := json.Marshal(object.Object)
		if err != nil {
			return nil, err
		}
		encoded[i] = encodedObject{data, object.Position}
	}
	return encoded, nil
}

func decode(encoded []encodedObject) ([]manifest.Object, error) {
	objects := make([]manifest.Object, len(encoded))
	for i, object := range encoded {
		objects[i] = manifest.Object{Unstructured: &unstructured.Unstructured{}, Position: object.Position}
		if err := utiljson.Unmarshal(object.JSON, &objects[i].Object); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// treeFileSystem has the methods that a build uses. The others see an empty file system.
type treeFileSystem struct {
	filesys.FileSystem
	files *tree.Tree
}

func (t treeFileSystem) ReadFile(name string) ([]byte, error) {
	if data, ok := t.files.File(name); ok {
		return data, nil
	}
	return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
}

func (t treeFileSystem) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	name = path.Clean("/" + name)
	if _, ok := t.files.File(name); ok {
		return filesys.ConfirmedDir(path.Dir(name)), path.Base(name), nil
	}
	if t.files.IsDir(name) {
		return filesys.ConfirmedDir(name), "", nil
	}
	if err := t.files.Check(name); err != nil {
		return "", "", err
	}
	return "", "", fmt.Errorf("%s: %w", name, fs.ErrNotExist)
}
