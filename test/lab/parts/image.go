package parts

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

const (
	libraryFolder = "lib/x86_64-linux-gnu"
	loader        = "ld-linux-x86-64.so.2"
)

// image is a container image of one layer.
type image struct {
	name, entrypoint string
	programs         map[string]string // path in the image -> file
	links            map[string]string // path in the image -> target
}

// save writes the image as `docker save` would, with the libraries that its programs need taken from debian.
func (i image) save(to, debian string) error {
	files := maps.Clone(i.programs)
	for _, program := range i.programs {
		if err := addLibraries(files, program, debian); err != nil {
			return err
		}
	}
	contents := map[string][]byte{
		"etc/passwd": []byte("root:x:0:0::/:/bin/sh\nhaproxy:x:99:99::/:/bin/sh\n"),
		"etc/group":  []byte("root:x:0:\nhaproxy:x:99:\n"),
		// Without the names, nft lists numbers, and a kube-proxy that restarts deletes its Services as strangers.
		"etc/protocols": []byte("tcp 6\nudp 17\nsctp 132\n"),
	}
	for name, file := range files {
		var err error
		if contents[name], err = os.ReadFile(file); err != nil {
			return err
		}
	}
	var layer bytes.Buffer
	if err := writeTar(&layer, contents, i.links, "tmp"); err != nil {
		return err
	}

	config := v1.ConfigFile{OS: "linux", Architecture: "amd64"}
	config.RootFS = v1.RootFS{
		Type: "layers", DiffIDs: []v1.Hash{{Algorithm: "sha256", Hex: fmt.Sprintf("%x", sha256.Sum256(layer.Bytes()))}},
	}
	config.Config.Env = []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
	if i.entrypoint != "" {
		config.Config.Entrypoint = []string{i.entrypoint}
	}
	configText, err := json.Marshal(config)
	if err != nil {
		return err
	}
	file, err := os.Create(to)
	if err != nil {
		return err
	}
	return errors.Join(writeTar(file, map[string][]byte{
		"manifest.json": fmt.Appendf(nil, `[{"Config":"config.json","RepoTags":[%q],"Layers":["layer.tar"]}]`, i.name),
		"config.json":   configText,
		"layer.tar":     layer.Bytes(),
	}, nil), file.Close())
}

// addLibraries adds to files all that the dynamic loader needs for program.
func addLibraries(files map[string]string, program, debian string) error {
	binary, err := elf.Open(program)
	if err != nil {
		return fmt.Errorf("%s: %w", program, err)
	}
	defer binary.Close()
	if slices.ContainsFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		files["lib64/"+loader] = library(debian, loader)
	}
	libraries, err := binary.ImportedLibraries()
	if errors.Is(err, io.EOF) {
		return nil // conda-forge's patched programs have a broken section table, and need only the loader
	}
	for _, needed := range libraries {
		name := path.Join(libraryFolder, needed)
		if files[name] != "" {
			continue
		}
		files[name] = library(debian, needed)
		if err := addLibraries(files, files[name], debian); err != nil {
			return err
		}
	}
	return err
}

// library finds a shared library among unpacked packages, which have it below /lib or /usr/lib.
func library(debian, name string) string {
	file := filepath.Join(debian, libraryFolder, name)
	if _, err := os.Stat(file); err != nil {
		return filepath.Join(debian, "usr", libraryFolder, name)
	}
	return file
}

func writeTar(w io.Writer, files map[string][]byte, links map[string]string, scratchFolders ...string) error {
	headers := map[string]*tar.Header{}
	for name, content := range files {
		headers[name] = &tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))}
		for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
			headers[folder] = &tar.Header{Name: folder + "/", Mode: 0o755, Typeflag: tar.TypeDir}
		}
	}
	for name, target := range links {
		headers[name] = &tar.Header{Name: name, Mode: 0o777, Typeflag: tar.TypeSymlink, Linkname: target}
	}
	for _, name := range scratchFolders {
		headers[name] = &tar.Header{Name: name + "/", Mode: 0o1777, Typeflag: tar.TypeDir}
	}
	archive := tar.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if err := archive.WriteHeader(headers[name]); err != nil {
			return err
		}
		if _, err := archive.Write(files[name]); err != nil {
			return err
		}
	}
	return archive.Close()
}
