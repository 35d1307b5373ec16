package bundle

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Request says what a bundle must contain.
type Request struct {
	Kubernetes string
	// Archs defaults to amd64, or with Source.Dir to those that the folder has a kubeadm for.
	Archs []string
	// Images are added to the cluster's own: those of its addons.
	Images []string
	// ImageArchives are files whose images are added too, and are then not pulled. Cached does not take them.
	ImageArchives []string `json:"-"`
	// Documents are included unchanged. Cached leaves them out, because its caller can reach their URLs.
	Documents []NamedText `json:"-"`
	// WithoutHAProxy is for a cluster that has a load balancer of its own.
	WithoutHAProxy bool `json:",omitzero"`
	// Components holds the versions to use in place of the defaults.
	Components Components `json:",omitzero"`
}

// Source says where the contents come from.
type Source struct {
	// Dir, if set, is a folder that contains everything. Nothing is then downloaded.
	Dir string
	// CacheDir keeps downloads, finished or not, for the next build.
	CacheDir string
	// Mirrors maps a download site or a registry, such as dl.k8s.io or docker.io, to the URL to use in its place.
	Mirrors map[string]string
	// Transport carries all requests. The default honours the proxy variables.
	Transport http.RoundTripper
	// OnProgress, if set, is called often and from several goroutines.
	OnProgress func(Progress)
	// Remedy, if set, returns the front end's advice for an error, such as a flag to pass, or "".
	Remedy func(error) string
}

// Progress tells how far one download, or the writing of the bundle, has come.
type Progress struct {
	Name string
	// Total is zero while it is unknown.
	Done, Total int64
	Finished    bool
	// Writing is set for the bundle itself.
	Writing bool
}

func (s Source) report(p Progress) {
	if s.OnProgress != nil {
		s.OnProgress(p)
	}
}

// Build writes a bundle to path. If it fails, path is unchanged.
func Build(ctx context.Context, request Request, source Source, path string) error {
	request, err := request.normalized()
	if err != nil {
		return err
	}
	// The work folder is next to the output, since /tmp is often in memory. This also finds an unwritable path before
	// the downloads start.
	work, done, err := lockWorkDir(ctx, path)
	if err != nil {
		return err
	}
	defer done()

	b := &builder{work: work, blobs: map[string]blobSource{}, platforms: map[string]*Platform{}}
	archived, err := b.addArchives(ctx, request.ImageArchives)
	if err != nil {
		return err
	}
	request.Images = slices.DeleteFunc(request.Images, archived.Has)
	if source.Dir != "" {
		err = b.addFolder(ctx, &request, source.Dir)
	} else {
		err = b.addDownloads(ctx, &request, source)
	}
	if err != nil {
		return err
	}
	request.Images = append(request.Images, sets.List(archived)...) // each architecture must have them
	index, err := b.index(request, source)
	if err != nil {
		return fmt.Errorf("build from %s: %w", cmp.Or(source.Dir, "the downloads"), err)
	}
	if err := b.write(ctx, index, path, source); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

// Cached opens the bundle for request in source's cache, and builds it there first if it is missing or damaged.
func Cached(ctx context.Context, request Request, source Source) (*Bundle, error) {
	request, err := request.normalized()
	if err != nil {
		return nil, err
	}
	// The defaults are part of the key, so that a newer Pando does not take an older one's bundle for its own.
	if request.Components, err = componentsFor(request.Kubernetes, request.Components); err != nil {
		return nil, err
	}
	request.Documents, request.ImageArchives = nil, nil
	key, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(source.CacheDir, fmt.Sprintf("%s-%.16s.tar", request.Kubernetes, blobOf(key).SHA256))
	if b, err := Open(path); err == nil {
		if b.Verify(ctx) == nil {
			return b, nil
		}
		_ = b.Close()
	}
	if source.CacheDir == "" {
		return nil, errors.New("there is no cache folder to build a bundle in")
	}
	if err := Build(ctx, request, source, path); err != nil {
		return nil, err
	}
	return Open(path)
}

func (r Request) normalized() (Request, error) {
	given := r.Kubernetes
	r.Kubernetes = "v" + strings.TrimPrefix(given, "v")
	if !validVersion.MatchString(r.Kubernetes) {
		return r, fmt.Errorf("%q is not a Kubernetes version such as v1.37.3", given)
	}
	var archs, images []string
	for _, arch := range r.Archs {
		if err := checkArch(Arch(arch)); err != nil {
			return r, err
		}
		archs = append(archs, Arch(arch))
	}
	for _, image := range r.Images {
		name, err := NormalizeImage(image)
		if err != nil {
			return r, err
		}
		images = append(images, name)
	}
	slices.Sort(archs)
	slices.Sort(images)
	r.Archs, r.Images = slices.Compact(archs), slices.Compact(images)
	return r, nil
}

func checkArch(arch string) error {
	if arch != "amd64" && arch != "arm64" {
		return fmt.Errorf("the architecture %q is not supported; amd64 and arm64 are", arch)
	}
	return nil
}

// lockWorkDir returns an empty folder beside path. Its name is fixed, so that a killed
// build's leftovers are removed by the next one. Two builds of one path run one after the other.
func lockWorkDir(ctx context.Context, path string) (dir string, done func(), err error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", nil, fmt.Errorf("write %s: it is not a regular file", path)
	}
	dir = filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".building")
	lock, err := openLocked(ctx, dir+".lock")
	if err != nil {
		return "", nil, fmt.Errorf("write %s: %w", path, err)
	}
	done = func() {
		_ = os.RemoveAll(dir)
		_ = os.Remove(lock.Name())
		_ = lock.Close()
	}
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		done()
		return "", nil, fmt.Errorf("write %s: %w", path, err)
	}
	return dir, done, nil
}
