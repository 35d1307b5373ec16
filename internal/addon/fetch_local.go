package addon

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/addon/chart"
	"github.com/pando-k8s/pando/internal/addon/kustomize"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
	"github.com/pando-k8s/pando/internal/sops"
	"github.com/pando-k8s/pando/manifest"
)

// Local is what the command has and the operator has not: the user's files, logins, SSH keys and sops.
type Local struct {
	dir    string
	logins chart.Logins
	ssh    ssh.Options

	// building serializes kustomize, which has global state. It also guards decrypted.
	building sync.Mutex
	// decrypted keeps a kustomization that is built for each cluster from running sops each time.
	decrypted map[[sha256.Size]byte][]byte
}

// NewLocal reads the user's logins. Paths are relative to dir, which is the document's folder.
func NewLocal(dir string) (*Local, error) {
	log.SetOutput(io.Discard) // Helm's library logs the values that it ignores, which may be secret.
	logins, err := chart.UserLogins()
	home, _ := os.UserHomeDir() // Without one, there are no keys to find.
	return &Local{
		dir: dir, logins: logins, ssh: ssh.Options{Home: home, AgentSocket: os.Getenv("SSH_AUTH_SOCK")},
		decrypted: map[[sha256.Size]byte][]byte{},
	}, err
}

// locate returns where a path of the document is. l may be nil.
func (l *Local) locate(path string) (string, error) {
	if l == nil {
		return "", fmt.Errorf("only the pando command reads a path such as %s", path)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(l.dir, path)
	}
	_, err := os.Stat(path)
	return path, err
}

func (l *Local) readFile(ctx context.Context, path string) (Document, error) {
	path, err := l.locate(path)
	if err != nil {
		return Document{}, err
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return Document{}, err
	}
	if text, err = sops.Decrypt(ctx, text); err != nil {
		return Document{}, fmt.Errorf("%s: %w", path, err)
	}
	return Document{Name: path, Text: text}, nil
}

func (l *Local) build(ctx context.Context, dir string, renderCharts kustomize.RenderCharts) (manifest.Loaded, error) {
	l.building.Lock()
	defer l.building.Unlock()
	decrypt := func(ctx context.Context, data []byte) (plain []byte, err error) {
		key := sha256.Sum256(data)
		if plain = l.decrypted[key]; plain == nil {
			plain, err = sops.Decrypt(ctx, data)
			l.decrypted[key] = plain
		}
		return plain, err
	}
	return manifest.Load(ctx, manifest.Input{Kustomize: dir, RenderCharts: renderCharts, Decrypt: decrypt})
}

// readPath reads the kustomization, the chart or the plain files at a path.
func (f *fetching) readPath(ctx context.Context, name string) ([]part, error) {
	path, err := f.Local.locate(name)
	if err != nil {
		return nil, err
	}
	if kustomize.IsFile(path) {
		path = filepath.Dir(path)
	}
	_, isChart := readIfExists(filepath.Join(path, "Chart.yaml"))
	var p part
	switch _, isKustomization := kustomize.Find(readIfExists, path); {
	case isKustomization:
		k := &kustomization{local: f.Local, dir: path}
		p.objects, p.kustomization, err = k.prepare(ctx, kustomize.Inspect(readIfExists, path), f.kustomizedChart)
	case isChart || filepath.Ext(path) == ".tgz":
		return f.readChart(ctx, &v1alpha1.ChartSource{Path: name})
	default:
		p.objects, err = f.readLocalFiles(ctx, path)
	}
	return []part{p}, err
}

func (f *fetching) readLocalFiles(ctx context.Context, path string) ([]manifest.Object, error) {
	loaded, err := manifest.Load(ctx, manifest.Input{
		Paths: []string{path}, Recursive: true,
		Decrypt: func(ctx context.Context, data []byte) ([]byte, error) {
			plain, err := sops.Decrypt(ctx, data)
			return f.marked(plain), err
		},
	})
	if err != nil {
		return nil, err
	}
	return objectsOf(loaded, path)
}

func (f *fetching) localChart(ctx context.Context, name, version string) (*chart.Chart, error) {
	path, err := f.Local.locate(name)
	if err != nil {
		return nil, fmt.Errorf("chart %s: %w", name, err)
	}
	loader := f.chartLoader()
	loader.AllowPaths = true
	return loader.Load(ctx, path, version)
}

// kustomizedChart loads one of the helmCharts of a local kustomization.
func (f *fetching) kustomizedChart(ctx context.Context, name, version string) (*chart.Chart, error) {
	if isURL(name) {
		return f.remoteChart(ctx, location{Kind: kindChart, URL: name, Version: version}, nil)
	}
	return f.localChart(ctx, realPath(name), version)
}

func isURL(name string) bool { return strings.Contains(name, "://") }

func readIfExists(name string) ([]byte, bool) {
	data, err := os.ReadFile(name)
	return data, err == nil
}

// realPath is absolute and has no symbolic links, as far as that can be found out.
func realPath(name string) string {
	if absolute, err := filepath.Abs(name); err == nil {
		name = absolute
	}
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		name = resolved
	}
	return name
}

// filesBelow leaves out .git, and what cannot be read.
func filesBelow(dir string) (names []string) {
	_ = filepath.WalkDir(realPath(dir), func(name string, entry fs.DirEntry, _ error) error {
		switch {
		case entry == nil:
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case entry.Type().IsRegular() || entry.Type() == fs.ModeSymlink:
			names = append(names, name)
		}
		return nil
	})
	return names
}
