package manifest

import (
	"context"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/pando-k8s/pando/internal/text/sopsfile"
)

// decryptingFileSystem shows kustomize the plain text of encrypted files, or else an error.
type decryptingFileSystem struct {
	filesys.FileSystem
	decrypt func([]byte) ([]byte, error)
	onError func(path string, err error)
	// public are the files of configMapGenerators. Whatever mounts them decrypts them, and a ConfigMap is no secret.
	public map[string]bool
}

func newDecryptingFileSystem(
	ctx context.Context, files filesys.FileSystem,
	decrypt func(context.Context, []byte) ([]byte, error), onError func(string, error),
) *decryptingFileSystem {
	bound := func(data []byte) (_ []byte, err error) {
		if decrypt != nil {
			data, err = decrypt(ctx, data)
		}
		if err == nil && sopsfile.Format(data) != "" {
			err = sopsfile.ErrEncrypted
		}
		return data, err
	}
	return &decryptingFileSystem{FileSystem: files, decrypt: bound, onError: onError, public: map[string]bool{}}
}

func (d *decryptingFileSystem) ReadFile(path string) ([]byte, error) {
	data, err := d.FileSystem.ReadFile(path)
	if err != nil || d.public[path] {
		return data, err
	}
	if data, err = d.decrypt(data); err != nil {
		d.onError(path, err)
		return nil, err
	}
	var parsed types.Kustomization
	if isKustomizationFile(filepath.Base(path)) && parsed.Unmarshal(data) == nil {
		for _, generator := range parsed.ConfigMapGenerator {
			for _, source := range generator.FileSources { // [KEY=]PATH
				dir, file, _ := d.CleanedAbs(filepath.Join(filepath.Dir(path), source[strings.Index(source, "=")+1:]))
				d.public[dir.Join(file)] = true
			}
		}
	}
	return data, nil
}
