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
	markerKind    = "PandoSandbox"
	formatVersion = 1

	markerName     = "sandbox.json"
	kubeconfigName = "kubeconfig"
)

// errNotSandbox says that a folder has no marker of ours.
var errNotSandbox = errors.New("not a sandbox")

// marker is the content of sandbox.json, which says that a folder is a sandbox.
type marker struct {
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

func (f folder) kubeconfig() string         { return f.path(kubeconfigName) }
func (f folder) pki(name string) string     { return f.path("pki", name) }
func (f folder) log(program string) string  { return f.path("logs", program+".log") }
func (f folder) lock(program string) string { return f.path("run", program+".pid") }

func (f folder) readMarker() (marker, error) {
	var m marker
	data, err := os.ReadFile(f.path(markerName))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return m, fmt.Errorf("%s is %w: it has no %s", f, errNotSandbox, markerName)
	case err != nil:
		return m, err
	case json.Unmarshal(data, &m) != nil || m.Kind != markerKind:
		return m, fmt.Errorf("%s is %w: its %s is damaged or belongs to another program", f, errNotSandbox, markerName)
	case m.Version != formatVersion:
		return m, fmt.Errorf("%s has sandbox format %d and this pando reads format %d; use a newer pando, or another --dir",
			f, m.Version, formatVersion)
	}
	return m, nil
}

func (f folder) writeMarker(m marker) error {
	data, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	return writeFile(f.path(markerName), append(data, '\n'))
}

// prepare makes f a sandbox, unless it is one.
func (f folder) prepare() error {
	_, err := f.readMarker()
	if errors.Is(err, errNotSandbox) {
		err = f.claim()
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

// claim marks f as a sandbox, provided that nothing in it has a name that purge would remove.
func (f folder) claim() error {
	for _, name := range append(subfolders(), kubeconfigName, markerName) {
		if _, err := os.Lstat(f.path(name)); err == nil {
			return fmt.Errorf("%s is not a sandbox and already holds %q, which a sandbox would overwrite; choose another --dir", f, name)
		}
	}
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return err
	}
	return f.writeMarker(marker{Kind: markerKind, Version: formatVersion})
}

// purge removes what the sandbox made, and the folder if that leaves it empty.
// The marker goes last, so that an interrupted purge can be repeated.
func (f folder) purge() error {
	for _, name := range append(subfolders(), kubeconfigName, markerName) {
		if err := errors.Join(os.RemoveAll(f.path(name)), os.RemoveAll(draftOf(f.path(name)))); err != nil {
			return err
		}
	}
	if info, err := os.Lstat(string(f)); err == nil && info.IsDir() {
		_ = os.Remove(string(f)) // fails when the user keeps files of their own here
	}
	return nil
}

func draftOf(path string) string { return path + ".pando-draft" }

// writeFile replaces a private file in one step.
func writeFile(path string, data []byte) error {
	return atomicfile.WriteVia(draftOf(path), path, atomicfile.Bytes(data))
}
