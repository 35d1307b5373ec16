package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/pando-k8s/pando/internal/atomicfile"
	"github.com/pando-k8s/pando/internal/sandbox/kubebin"
)

const (
	metadataKind  = "PandoSandbox"
	formatVersion = 1

	metadataName   = "sandbox.json"
	kubeconfigName = "kubeconfig"
)

// errNotSandbox says that a folder has no valid sandbox.json.
var errNotSandbox = errors.New("not a sandbox")

// metadata is the content of sandbox.json, which says that a folder is a sandbox.
type metadata struct {
	Kind    string `json:"kind"`
	Version int    `json:"version"`
	Ports   ports  `json:"ports"`
	// Kubernetes is the last --version that the sandbox ran with, if it was ever given one.
	Kubernetes kubebin.Version `json:"kubernetes,omitempty"`
}

// folder is the absolute path of a sandbox's data.
type folder string

func newFolder(dir string) (folder, error) {
	if dir == "" {
		return "", errors.New("the sandbox's folder has no name")
	}
	abs, err := filepath.Abs(dir)
	return folder(abs), err
}

func subfolders() []string { return []string{"etcd", "pki", "logs", "run"} }

func (f folder) path(elem ...string) string {
	return filepath.Join(append([]string{string(f)}, elem...)...)
}

func (f folder) kubeconfig() string            { return f.path(kubeconfigName) }
func (f folder) pki(name string) string        { return f.path("pki", name) }
func (f folder) log(program string) string     { return f.path("logs", program+".log") }
func (f folder) pidFile(program string) string { return f.path("run", program+".pid") }

func (f folder) readMetadata() (metadata, error) {
	var m metadata
	data, err := os.ReadFile(f.path(metadataName))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return m, fmt.Errorf("%s is %w: it has no %s", f, errNotSandbox, metadataName)
	case err != nil:
		return m, err
	case json.Unmarshal(data, &m) != nil || m.Kind != metadataKind:
		return m, fmt.Errorf("%s is %w: its %s is damaged or belongs to another program",
			f, errNotSandbox, metadataName)
	case m.Version != formatVersion:
		return m,
			fmt.Errorf("%s has sandbox format %d and this pando reads format %d; use a newer pando, or another --dir",
				f, m.Version, formatVersion)
	}
	return m, nil
}

func (f folder) writeMetadata(m metadata) error {
	data, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	return writeFile(f.path(metadataName), append(data, '\n'))
}

// prepare makes f a sandbox, unless it is one.
func (f folder) prepare() error {
	_, err := f.readMetadata()
	if errors.Is(err, errNotSandbox) {
		err = f.initialize()
	}
	if err != nil {
		return err
	}
	for _, name := range subfolders() {
		if err := os.MkdirAll(f.path(name), 0o700); err != nil {
			return err
		}
	}
	return nil
}

// initialize marks f as a sandbox, provided that nothing in it has a name that purge would remove.
func (f folder) initialize() error {
	for _, name := range append(subfolders(), kubeconfigName, metadataName) {
		if _, err := os.Lstat(f.path(name)); err == nil {
			return fmt.Errorf("%s is not a sandbox and already contains %q, which a sandbox would overwrite; "+
				"choose another --dir", f, name)
		}
	}
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return err
	}
	return f.writeMetadata(metadata{Kind: metadataKind, Version: formatVersion})
}

// purge removes what the sandbox made, and the folder if that leaves it empty.
// The metadata goes last, so that an interrupted purge can be repeated.
func (f folder) purge() error {
	for _, name := range append(subfolders(), kubeconfigName, metadataName) {
		if err := errors.Join(os.RemoveAll(f.path(name)), os.RemoveAll(tempPath(f.path(name)))); err != nil {
			return err
		}
	}
	if info, err := os.Lstat(string(f)); err == nil && info.IsDir() {
		_ = os.Remove(string(f)) // fails when the user keeps files of their own here
	}
	return nil
}

func tempPath(path string) string { return path + ".pando-draft" }

// writeFile replaces a private file in one step.
func writeFile(path string, data []byte) error {
	return atomicfile.WriteVia(tempPath(path), path, atomicfile.Bytes(data))
}
